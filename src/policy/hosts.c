#include "policy/hosts.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/glob.h"

/* The first range that holds decides. A connection to the unspecified address goes to loopback. */
static const struct {
	int family;
	uint8_t bytes[16];
	unsigned bits;
	enum host_class class;
} ranges[] = {
	{ AF_INET, { 0 }, 32, HOST_LOOPBACK },
	{ AF_INET, { 127 }, 8, HOST_LOOPBACK },
	{ AF_INET, { 169, 254 }, 16, HOST_LINK_LOCAL },
	{ AF_INET, { 0 }, 8, HOST_PRIVATE },
	{ AF_INET, { 10 }, 8, HOST_PRIVATE },
	{ AF_INET, { 100, 64 }, 10, HOST_PRIVATE },
	{ AF_INET, { 172, 16 }, 12, HOST_PRIVATE },
	{ AF_INET, { 192, 0, 0 }, 24, HOST_PRIVATE },
	{ AF_INET, { 192, 0, 2 }, 24, HOST_PRIVATE },
	{ AF_INET, { 192, 168 }, 16, HOST_PRIVATE },
	{ AF_INET, { 198, 18 }, 15, HOST_PRIVATE },
	{ AF_INET, { 198, 51, 100 }, 24, HOST_PRIVATE },
	{ AF_INET, { 203, 0, 113 }, 24, HOST_PRIVATE },
	{ AF_INET, { 224 }, 3, HOST_PRIVATE },
	{ AF_INET6, { 0 }, 127, HOST_LOOPBACK },
	{ AF_INET6, { 0xfe, 0x80 }, 10, HOST_LINK_LOCAL },
	{ AF_INET6, { 0xfc }, 7, HOST_PRIVATE },
	{ AF_INET6, { 0xff }, 8, HOST_PRIVATE },
};

/* Returns the family, or AF_UNSPEC for a name. Takes all that a resolver does, such as 127.1. */
static int address_parse(const char *host, struct in6_addr *ret)
{
	if (inet_aton(host, (struct in_addr *)ret))
		return AF_INET;
	if (inet_pton(AF_INET6, host, ret) != 1)
		return AF_UNSPEC;
	if (!IN6_IS_ADDR_V4MAPPED(ret))
		return AF_INET6;
	memmove(ret->s6_addr, ret->s6_addr + 12, 4);
	return AF_INET;
}

static bool has_prefix(const uint8_t *bytes, const uint8_t *prefix, unsigned bits)
{
	size_t whole = bits / 8;
	return memcmp(bytes, prefix, whole) == 0 &&
	       (bits % 8 == 0 || (bytes[whole] ^ prefix[whole]) >> (8 - bits % 8) == 0);
}

enum host_class host_classify(const char *host)
{
	struct in6_addr address;
	int family = address_parse(host, &address);
	if (family == AF_UNSPEC)
		return strcmp(host, "localhost") == 0 ? HOST_LOOPBACK : HOST_NAME;
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		if (ranges[i].family == family &&
		    has_prefix(address.s6_addr, ranges[i].bytes, ranges[i].bits))
			return ranges[i].class;
	return HOST_PUBLIC;
}

const char *host_canonical(struct arena *arena, const char *host)
{
	size_t length = strlen(host);
	char *name = arena_strndup(arena, host, length - (length > 1 && host[length - 1] == '.'));
	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);

	struct in6_addr address;
	char text[INET6_ADDRSTRLEN];
	int family = address_parse(name, &address);
	if (family == AF_UNSPEC || !inet_ntop(family, &address, text, sizeof(text)))
		return name;
	return arena_strdup(arena, text);
}

int port_parse(const char *text, uint16_t *ret, struct error *err)
{
	unsigned long port = text[strspn(text, "0123456789")] ? 0 : strtoul(text, NULL, 10);
	if (port < 1 || port > UINT16_MAX)
		return error_fail(err, "the port \"%s\" is not a number from 1 to 65535", text);
	*ret = (uint16_t)port;
	return 0;
}

/* The canonical host or pattern in HOST[:PORT], or NULL. `*ret_port` is NULL if none follows. */
static const char *split_host(struct arena *arena, const char *text, const char **ret_port)
{
	bool bracketed = text[0] == '[';
	bool is_ipv6 = bracketed || strchr(text, ':') != strrchr(text, ':');
	const char *start = text + bracketed;
	size_t length = strcspn(start, is_ipv6 ? "]" : ":");
	if (!length || length > HOST_MAX_LENGTH || (bracketed && !start[length]))
		return NULL;
	const char *rest = start + length + bracketed;
	*ret_port = *rest ? rest + 1 : NULL;

	char *bare = arena_strndup(arena, start, length);
	for (const char *at = bare; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(".-_*?:", *at))
			return NULL;
	const char *host = host_canonical(arena, bare);
	bool sound =
		is_ipv6 ? host_classify(host) != HOST_NAME : host[0] != '.' && !strstr(bare, "..");
	return sound && (!*rest || *rest == ':') ? host : NULL;
}

int host_port_parse(struct arena *arena, const char *text, const char **ret_host,
		    uint16_t *ret_port, struct error *err)
{
	const char *digits = NULL;
	const char *host = split_host(arena, text, &digits);
	bool needless_brackets = text[0] == '[' && text[strcspn(text, ":]")] != ':';
	if (!host || needless_brackets || strpbrk(host, "*?"))
		return error_fail(err,
				  "\"%s\" is not a host; write example.com, example.com:443 "
				  "or [::1]:80",
				  text);
	uint16_t port = 0;
	int r = digits ? port_parse(digits, &port, err) : 0;
	if (r < 0)
		return r;
	*ret_host = host;
	*ret_port = port;
	return 0;
}

const char *host_pattern_parse(struct arena *arena, const char *text)
{
	const char *digits = NULL;
	const char *pattern = split_host(arena, text, &digits);
	return digits && digits[strspn(digits, "0123456789")] ? NULL : pattern;
}

bool host_pattern_matches(const char *pattern, const char *host)
{
	size_t length = strlen(host);
	if (strncmp(pattern, "**.", 3) != 0)
		return wildcard_matches(pattern, host, length);
	return wildcard_matches(pattern + 3, host, length) ||
	       wildcard_matches(pattern + 1, host, length);
}
