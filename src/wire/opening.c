#include "wire/opening.h"

#include <ctype.h>

#include "wire/limits.h"

enum { RECORD_FIRST_TYPE = 20, RECORD_HANDSHAKE = 22, RECORD_LAST_TYPE = 23 };
enum { TLS_MAJOR = 3, CLIENT_HELLO = 1, VERSION_AND_RANDOM = 34, EXTENSION_SERVER_NAME = 0 };

static bool names_match(struct opening *opening, struct cursor extension, const char *host)
{
	struct cursor names = cursor_counted(&extension, 2);
	while (names.left) {
		cursor_take(&names, 1);
		if (!target_set_host(&opening->named, cursor_counted(&names, 2)) ||
		    strcmp(opening->named.host, host) != 0)
			return false;
	}
	return !names.overrun && !extension.left;
}

static bool hello_matches(struct opening *opening, struct cursor hello, const char *host)
{
	cursor_take(&hello, VERSION_AND_RANDOM);
	cursor_counted(&hello, 1); /* session */
	cursor_counted(&hello, 2); /* ciphers */
	cursor_counted(&hello, 1); /* compression */
	struct cursor extensions = hello.left ? cursor_counted(&hello, 2) : hello;
	while (extensions.left) {
		uint32_t type = cursor_number(&extensions, 2);
		struct cursor extension = cursor_counted(&extensions, 2);
		if (type == EXTENSION_SERVER_NAME && !names_match(opening, extension, host))
			return false;
	}
	return !extensions.overrun && !hello.left;
}

/* A hello may be cut into any number of records. */
static enum opening_verdict judge_tls(struct opening *opening, struct cursor input,
				      const char *host)
{
	for (cursor_take(&input, opening->scanned);;) {
		uint32_t type = cursor_number(&input, 1);
		cursor_take(&input, 2);
		struct cursor record = cursor_counted(&input, 2);
		if (input.overrun)
			return OPENING_INCOMPLETE;
		if (type != RECORD_HANDSHAKE || !record.left)
			return OPENING_REFUSED;
		opening->scanned += 5 + record.left;
		buffer_add_bytes(&opening->hello, record.at, record.left);

		struct cursor message = cursor_over(opening->hello.data, opening->hello.length);
		if (cursor_number(&message, 1) != CLIENT_HELLO)
			return OPENING_REFUSED;
		struct cursor hello = cursor_counted(&message, 3);
		if (!hello.overrun)
			return hello_matches(opening, hello, host) ? OPENING_PASSED
								   : OPENING_REFUSED;
	}
}

/*
 * MySQL and MongoDB start with a little-endian length, which may look like a record's type. Some
 * servers take any version in the first record, so an odd one proves nothing.
 */
static enum opening_protocol recognise_tls(struct cursor input)
{
	const char *bytes = input.at;
	if (input.left >= 3 && bytes[1] == TLS_MAJOR && bytes[2])
		return OPENING_TLS;
	if (input.left < 10)
		return OPENING_UNKNOWN;
	bool hello = bytes[5] == CLIENT_HELLO && !bytes[6] && bytes[9] == TLS_MAJOR;
	return bytes[0] == RECORD_HANDSHAKE && hello ? OPENING_TLS : OPENING_OTHER;
}

/* As loose as the loosest server: a word, and later the protocol's name. */
static bool is_request_line(struct cursor line, struct cursor *ret_url)
{
	cursor_until(&line, " \t");
	line = cursor_trimmed(line);
	*ret_url = cursor_until(&line, " \t");
	while (line.left && !cursor_skip(&line, "HTTP/"))
		cursor_take(&line, 1);
	return line.left && isdigit((unsigned char)line.at[0]);
}

static bool url_matches(struct opening *opening, struct cursor url, const char *host)
{
	bool secure;
	if (cursor_skip(&url, "/") || cursor_is(url, "*"))
		return true;
	return target_from_url(&url, &opening->named, &secure) &&
	       !strcmp(opening->named.host, host);
}

static bool field_matches(struct opening *opening, struct cursor line, const char *host)
{
	/* A folded line, or a lone CR, could hide a Host header from us. */
	if (is_blank(line.at[0]) || memchr(line.at, '\r', line.left - 1))
		return false;
	if (!cursor_is(cursor_trimmed(cursor_until(&line, ":")), "host"))
		return true;
	cursor_skip(&line, ":");
	return target_parse(cursor_trimmed(line), 80, &opening->named) &&
	       strcmp(opening->named.host, host) == 0;
}

static enum opening_verdict judge_line(struct opening *opening, struct cursor line,
				       const char *host)
{
	if (opening->protocol == OPENING_HTTP) {
		if (!line.left || cursor_is(line, "\r"))
			return OPENING_PASSED;
		return field_matches(opening, line, host) ? OPENING_INCOMPLETE : OPENING_REFUSED;
	}
	line = cursor_trimmed(line);
	if (!line.left)
		return OPENING_INCOMPLETE;
	struct cursor url;
	opening->protocol = is_request_line(line, &url) ? OPENING_HTTP : OPENING_OTHER;
	if (opening->protocol == OPENING_OTHER)
		return OPENING_PASSED;
	return url_matches(opening, url, host) ? OPENING_INCOMPLETE : OPENING_REFUSED;
}

static bool rules_out_http(char byte, size_t position)
{
	return !byte || (position == 0 && !isalpha((unsigned char)byte) && !is_blank(byte));
}

static enum opening_verdict judge_text(struct opening *opening, struct cursor input,
				       const char *host)
{
	enum opening_verdict verdict = OPENING_INCOMPLETE;
	while (verdict == OPENING_INCOMPLETE && opening->scanned < input.left) {
		size_t at = opening->scanned++;
		if (input.at[at] == '\n') {
			struct cursor line =
				cursor_over(input.at + opening->line, at - opening->line);
			opening->line = at + 1;
			verdict = judge_line(opening, line, host);
		} else if (opening->protocol == OPENING_UNKNOWN &&
			   rules_out_http(input.at[at], at)) {
			opening->protocol = OPENING_OTHER;
			verdict = OPENING_PASSED;
		}
	}
	return verdict;
}

/* Of a first line that does not end, only one that began as a request is held against it. */
static enum opening_verdict judge_endless(struct opening *opening, struct cursor input)
{
	bool request = cursor_until(&input, " ").left < 32 && cursor_skip(&input, " /");
	if (opening->protocol != OPENING_UNKNOWN || request)
		return OPENING_REFUSED;
	opening->protocol = OPENING_OTHER;
	return OPENING_PASSED;
}

enum opening_verdict opening_judge(struct opening *opening, struct cursor input, const char *host)
{
	enum opening_verdict verdict = OPENING_INCOMPLETE;
	/* So that the verdict does not depend on how much came in one read. */
	bool too_long = input.left > HEAD_MAX_BYTES;
	if (too_long)
		input.left = HEAD_MAX_BYTES;
	if (input.left && input.at[0] >= RECORD_FIRST_TYPE && input.at[0] <= RECORD_LAST_TYPE) {
		opening->protocol = recognise_tls(input);
		if (opening->protocol == OPENING_TLS)
			verdict = judge_tls(opening, input, host);
		else if (opening->protocol == OPENING_OTHER)
			verdict = OPENING_PASSED;
	} else {
		verdict = judge_text(opening, input, host);
	}
	if (verdict == OPENING_INCOMPLETE && too_long)
		verdict = judge_endless(opening, input);
	if (strcmp(opening->named.host, host) == 0)
		opening->named.host[0] = '\0';
	return verdict;
}

void opening_free(struct opening *opening)
{
	buffer_free(&opening->hello);
}
