# What parses and does no I/O. Unit tests and fuzz targets link it too.
proxy_parsers = static_library(
  'proxy_parsers',
  'company.c',
  '../wire/chunks.c',
  '../wire/dns_message.c',
  '../wire/http_head.c',
  '../wire/opening.c',
  '../wire/socks_message.c',
  '../wire/target.c',
  c_args: strict_args,
  include_directories: [includes, llhttp_headers],
  dependencies: dependency('libcrypto'),
)
proxy_dependency = declare_dependency(
  link_with: [proxy_parsers, llhttp],
  include_directories: [includes, llhttp_headers],
  dependencies: dependency('libcrypto'),
)

proxy_sources = files(
  'authority.c',
  'closing.c',
  'connection.c',
  'control.c',
  'dial.c',
  'dns.c',
  'exchange.c',
  'flow.c',
  'http.c',
  'http_failure.c',
  'listeners.c',
  'lookup.c',
  'main.c',
  'socks.c',
  'socks_udp.c',
  'stream.c',
  'tls.c',
  'tunnel.c',
)
# All that it and the reviewer share with the core: neither holds a policy.
confined_sources = files(
  'confine.c',
  '../base/buffer.c',
  '../base/error.c',
  '../base/file_linux.c',
  '../base/json.c',
  '../base/memory.c',
  '../sandbox/linux/identity.c',
)
proxy_sources += confined_sources + files('../wire/proxy_protocol.c')
