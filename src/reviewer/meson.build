# What parses and does no I/O. The fuzz target links it too.
reviewer_dependency = declare_dependency(
  link_with: static_library(
    'reviewer_parsers',
    'api.c',
    'verdict.c',
    c_args: strict_args,
    include_directories: includes,
    dependencies: dependencies,
  ),
  include_directories: includes,
)

reviewer_sources = files('http.c', 'main.c', '../base/wait_linux.c') + confined_sources
