#include "server/base64.h"

#include <stdint.h>
#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* All of a command's output passes here, so one look-up gives two digits. */
static char pairs[1 << 12][2];

static void fill_pairs(void)
{
	for (size_t i = 0; i < 1 << 12; i++) {
		pairs[i][0] = digits[i >> 6];
		pairs[i][1] = digits[i & 63];
	}
}

static inline void encode_group(const unsigned char *in, char *out)
{
	uint32_t bits = (uint32_t)in[0] << 16 | (uint32_t)in[1] << 8 | in[2];
	memcpy(out, pairs[bits >> 12], 2);
	memcpy(out + 2, pairs[bits & 0xfff], 2);
}

void base64_encode(const void *bytes, size_t length, struct buffer *out)
{
	if (!pairs[0][0])
		fill_pairs();
	size_t size = (length + 2) / 3 * 4;
	buffer_reserve(out, size);
	const unsigned char *in = bytes;
	char *at = out->data + out->length;
	for (; length >= 3; length -= 3, in += 3, at += 4)
		encode_group(in, at);
	if (length) {
		unsigned char last[3] = { in[0], length > 1 ? in[1] : 0, 0 };
		encode_group(last, at);
		memset(at + length + 1, '=', 3 - length);
	}
	out->length += size;
	out->data[out->length] = '\0';
}

int base64_decode(const char *text, struct buffer *out, struct error *err)
{
	size_t count = strspn(text, digits);
	size_t padding = strspn(text + count, "=");
	if (text[count + padding] || padding > 2 || (count + padding) % 4)
		return error_fail(err, "not base64 with padding, at byte %zu", count);

	unsigned char values[256] = { 0 };
	for (unsigned char i = 0; digits[i]; i++)
		values[(unsigned char)digits[i]] = i;
	buffer_reserve(out, (count + padding) / 4 * 3);
	char *at = out->data + out->length;
	for (const unsigned char *in = (const unsigned char *)text; *in; in += 4) {
		int bits = values[in[0]] << 18 | values[in[1]] << 12 | values[in[2]] << 6 |
			   values[in[3]];
		*at++ = (char)(bits >> 16);
		*at++ = (char)(bits >> 8);
		*at++ = (char)bits;
	}
	out->length += count * 3 / 4;
	out->data[out->length] = '\0';
	return 0;
}
