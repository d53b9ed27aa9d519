# Sources are found by name. After adding one, run `meson setup --reconfigure` on the build folder.
list_names = 'for file in $1.c; do if [ -e "$file" ]; then basename "$file" .c; fi; done'
found = {}
foreach pattern : ['unit/test_*', 'fuzz/fuzz_*', 'programs/*']
  listing = run_command('sh', '-c', list_names, 'sh', pattern, check: true)
  found += {pattern: listing.stdout().split()}
endforeach

# Debian's cmocka is only a shared library, so these programs are never static.
cmocka = dependency('cmocka')
foreach name : found['unit/test_*']
  program = executable(
    name,
    'unit' / name + '.c',
    c_args: strict_args,
    dependencies: [core_dependency, cmocka] + (name.contains('proxy') ? [proxy_dependency] : []),
  )
  test(name, program, suite: 'unit', workdir: meson.project_source_root(), timeout: 120)
endforeach

# With either main(), a fuzz target that is given files runs each once.
foreach name : found['fuzz/fuzz_*']
  program = executable(
    name,
    ['fuzz' / name + '.c'] + (get_option('fuzzer') ? [] : ['fuzz/replay.c']),
    c_args: strict_args + ['-Wno-missing-prototypes'],
    link_args: get_option('fuzzer') ? ['-fsanitize=fuzzer'] : [],
    dependencies: [core_dependency, reviewer_dependency] + (name.contains('proxy') ? [proxy_dependency] : []),
  )
  seeds = meson.current_source_dir() / 'fuzz' / name.substring(5)
  test(
    name,
    find_program('sh'),
    args: ['-c', 'exec "$1" "$2"/*', 'sh', program, seeds],
    suite: 'seeds',
    timeout: 120,
  )
endforeach

if not get_option('fuzzer')
  subdir('programs')
endif

# For test_allocation_failures.py. Each of an arena's allocations can fail in it.
if static
  executable(
    'ultari-failing',
    '../src/cli/main.c',
    '../src/base/memory.c',
    'instruments/failing_allocator.c',
    c_args: strict_args + ['-DARENA_UNBATCHED'],
    dependencies: core_dependency,
    link_args: ['-Wl,--gc-sections,--wrap=malloc,--wrap=calloc,--wrap=realloc'] + program_link_args,
  )
endif

# The proxy and the reviewer load these, so that their shared libraries are affected too.
if get_option('b_sanitize') == 'none'
  renames = []
  foreach name : ['malloc', 'calloc', 'realloc']
    renames += ['-D__wrap_@0@=@0@'.format(name), '-D__real_@0@=__libc_@0@'.format(name)]
  endforeach
  shared_module('failing_allocator', 'instruments/failing_allocator.c', c_args: strict_args + renames)
  shared_module('held_clock', 'instruments/held_clock.c', c_args: strict_args)
endif
