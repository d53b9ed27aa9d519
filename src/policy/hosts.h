/* Host names, addresses and the patterns over them, as text. No I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

enum { HOST_MAX_LENGTH = 253 };

enum host_class {
	HOST_NAME,
	HOST_PUBLIC,
	HOST_PRIVATE,
	HOST_LINK_LOCAL,
	HOST_LOOPBACK, /* "localhost" too */
};

/* `host` is in the form that host_canonical() gives. */
enum host_class host_classify(const char *host);

/*
 * The one spelling of a name or address: lower case and no final dot; or as inet_ntop() writes
 * it, an IPv4-mapped address as IPv4.
 */
const char *host_canonical(struct arena *arena, const char *host);

int port_parse(const char *text, uint16_t *ret, struct error *err);

/* Splits HOST[:PORT], with an IPv6 address bare or in brackets. The host is made canonical. */
int host_port_parse(struct arena *arena, const char *text, const char **ret_host,
		    uint16_t *ret_port, struct error *err);

/* A key of `domains` without its port and brackets, ready for matching. NULL if it is none. */
const char *host_pattern_parse(struct arena *arena, const char *text);

bool host_pattern_matches(const char *pattern, const char *host);
