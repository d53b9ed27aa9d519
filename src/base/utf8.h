/* UTF-8 without the locale, which a static program cannot load. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Of the mark that the `length` bytes at `text` start with, or 0. */
static inline size_t byte_order_mark_length(const char *text, size_t length)
{
	size_t mark = strlen(BYTE_ORDER_MARK);
	return length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
}

/* The length of as much of `text` as fits in `limit` bytes without a part of a character. */
static inline size_t utf8_fit(const char *text, size_t limit)
{
	size_t length = strnlen(text, limit);
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return length;
}

/* Returns the length of the character at `text`, or 0 if it is malformed. Stops at a NUL. */
static inline size_t utf8_decode(const char *text, uint32_t *ret)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	*ret = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;

	size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t character = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		character = character << 6 | (bytes[i] & 0x3fU);
	}
	if (character < smallest[length] || character > 0x10ffff ||
	    (character >= 0xd800 && character <= 0xdfff))
		return 0;
	*ret = character;
	return length;
}
