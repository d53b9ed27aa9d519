project(
  'ultari',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.61',
  default_options: [
    'c_std=gnu11',
    'cpp_std=c++17',
    'cpp_eh=none',
    'cpp_rtti=false',
    'optimization=2',
    'debug=false',
    'warning_level=2',
    'b_pie=true',
  ],
)

libexec = get_option('libexecdir') / 'ultari'
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DULTARI_VERSION="@0@"'.format(meson.project_version()),
  # Both start from the prefix, so that an installed tree can be moved.
  '-DULTARI_BIN="@0@"'.format(get_option('bindir')),
  '-DULTARI_LIBEXEC="@0@"'.format(libexec),
  '-ffunction-sections',
  '-fdata-sections',
  '-fstack-protector-strong',
  language: ['c', 'cpp'],
)
strict_args = ['-Wconversion', '-Wshadow', '-Wformat=2', '-Wmissing-prototypes', '-Wvla']

static = get_option('static')
includes = include_directories('src')
dependencies = [dependency('jansson', static: static)]

windows = host_machine.system() == 'windows'
if windows
  libc_gaps = meson.project_source_root() / 'src/base/windows/include'
  add_project_arguments(
    '-D_WIN32_WINNT=0x0A00',
    '-DWIN32_LEAN_AND_MEAN',
    '-I' + libc_gaps,
    '-include' + libc_gaps / 'libc.h',
    language: ['c', 'cpp'],
  )
  foreach name : ['ws2_32', 'bcrypt', 'ntdll']
    dependencies += meson.get_compiler('c').find_library(name)
  endforeach
  # A stack as large as Linux gives, which the limits on nesting count on.
  program_link_args = ['-static', '-fstack-protector-strong', '-Wl,--stack,8388608']
else
  dependencies += dependency('threads')
  hardening = ['-fstack-clash-protection', '-fcf-protection', '-mbranch-protection=standard']
  # It needs the optimiser, and hides faults from the sanitizers.
  if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
    hardening += ['-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2']
  endif
  add_project_arguments(
    meson.get_compiler('c').get_supported_arguments(hardening),
    language: ['c', 'cpp'],
  )
  # TSan takes both for fork(), whose child shares no memory and cannot enter a namespace.
  if get_option('b_sanitize') == 'thread'
    add_project_arguments('-Dvfork=__vfork', '-Dclone(...)=__clone(__VA_ARGS__)', language: 'c')
  endif
  program_link_args = ['-Wl,-z,relro,-z,now'] + (static ? ['-static-pie'] : [])
  manifest = []
endif

# Each layer adds its files to `sources`. A layer uses only those listed before it.
sources = []
subdir('src/base')
subdir('src/policy')
subdir('src/rules')
subdir('src/config')
subdir('src/store')
subdir('src/patch')
subdir('src/wire')
subdir('src/sandbox')
subdir('src/approval')
subdir('src/exec')
subdir('src/server')
subdir('src/agents')
subdir('src/cli')

# A file that is named after one system, or lies in a folder linux/, is left out of the other's build.
# So are, on Windows, the front ends that src/cli/unavailable_windows.c refuses.
not_on_windows = [
  'src/agents/',
  'src/cli/agent',
  'src/cli/hook',
  'src/cli/install',
  'src/cli/mcp',
  'src/cli/serve',
  'src/server/',
]
# `status --session` reads a thread's settings with these.
also_on_windows = ['choices.c', 'fields.c',  'settings.c']
own_sources = []
foreach source : sources
  name = '@0@'.format(source)
  for_linux = name.endswith('_linux.c') or name.contains('/linux/')
  foreach start : not_on_windows
    for_linux = for_linux or (name.startswith(start) and name.split('/')[-1] not in also_on_windows)
  endforeach
  if not (windows ? for_linux : name.endswith('_windows.c'))
    own_sources += source
  endif
endforeach

core = static_library(
  'core',
  own_sources,
  c_args: strict_args,
  include_directories: includes,
  dependencies: dependencies,
)
core_dependency = declare_dependency(
  link_with: core,
  include_directories: includes,
  dependencies: dependencies,
)

# Only in a sanitized build for the tests: see scripts/test-sanitized.
instruments = []
if get_option('tests') and get_option('b_sanitize') != 'none'
  instruments = files('tests/instruments/sanitizer_reports.c')
  if get_option('b_sanitize') == 'thread'
    instruments += files('tests/instruments/tsan_semaphores.c')
  endif
endif

# Both save page faults at each start. A C library that knows DT_RELR can apply such relocations.
layout = []
if not windows
  compiler = meson.get_compiler('cpp')
  layout += '-Wl,-T,' + meson.project_source_root() / 'src/start.ld'
  if compiler.has_header_symbol('elf.h', 'DT_RELR')
    layout += '-Wl,-z,pack-relative-relocs'
  endif
  layout = compiler.get_supported_link_arguments(layout)
endif

ultari = executable(
  'ultari',
  'src/cli/main.c',
  instruments,
  manifest,
  c_args: strict_args,
  dependencies: core_dependency,
  link_args: ['-Wl,--gc-sections'] + program_link_args + layout,
  link_depends: 'src/start.ld',
  install: true,
)

# The programs below are for Linux alone.
if windows
  if get_option('tests')
    subdir('tests/windows')
  endif
  subdir_done()
endif

# Its libraries are shared, so that they get the system's security updates.
subdir('src/proxy')
proxy = executable(
  'ultari-proxy',
  proxy_sources,
  instruments,
  c_args: strict_args,
  dependencies: dependencies + [proxy_dependency, dependency('libevent_core'), dependency('libssl')],
  link_args: ['-Wl,--gc-sections', '-Wl,-z,relro,-z,now'],
  install: true,
  install_dir: libexec,
)

subdir('src/reviewer')
reviewer = executable(
  'ultari-reviewer',
  reviewer_sources,
  instruments,
  c_args: strict_args,
  dependencies: dependencies + [reviewer_dependency, dependency('libcurl')],
  link_args: ['-Wl,--gc-sections', '-Wl,-z,relro,-z,now'],
  install: true,
  install_dir: libexec,
)

executable(
  'bench-floor',
  'bench/floor.c',
  c_args: strict_args,
  dependencies: core_dependency,
  link_args: ['-Wl,--gc-sections'] + program_link_args,
  build_by_default: get_option('tests'),
)

subdir('packaging')
if get_option('tests')
  subdir('tests')
endif
