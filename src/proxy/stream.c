#include "proxy/stream.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"

enum { FILL_BYTES = 16 * 1024 };

void stream_open(struct stream *stream, int fd)
{
	*stream = (struct stream){ .fd = fd, .readable = true, .writable = true };
}

void stream_close(struct stream *stream)
{
	if (stream->watched)
		event_del(&stream->event);
	if (stream->tls)
		SSL_free(stream->tls);
	fd_close(&stream->fd);
	buffer_free(&stream->in);
	buffer_free(&stream->out);
	*stream = (struct stream){ .fd = -1 };
}

static ssize_t note_read(struct stream *stream, ssize_t result)
{
	if (result > 0)
		return result;
	if (result < 0 && errno == EAGAIN) {
		stream->readable = false;
		return -EAGAIN;
	}
	stream->ended = true;
	stream->reset |= result < 0;
	return 0;
}

static size_t note_written(struct stream *stream, ssize_t result)
{
	if (result >= 0)
		return (size_t)result;
	if (errno == EAGAIN) {
		stream->writable = false;
		return 0;
	}
	/* If the fault is ours, the peer is still there, and will never answer what was lost. */
	shutdown(stream->fd, SHUT_RD);
	stream->reset = true;
	return 0;
}

/* Puts OpenSSL's last failure as a system call would: 0 for the end, or -1 and errno. */
static ssize_t tls_failure(struct stream *stream)
{
	int error = SSL_get_error(stream->tls, 0);
	stream->unsigned_end |=
		ERR_GET_REASON(ERR_peek_error()) == SSL_R_UNEXPECTED_EOF_WHILE_READING;
	ERR_clear_error();
	errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : EPROTO;
	return error == SSL_ERROR_ZERO_RETURN || stream->unsigned_end ? 0 : -1;
}

/* TLS may have to write in order to read, and the reverse, so it is tried at every event. */
static ssize_t tls_read(struct stream *stream, char *bytes, size_t size)
{
	size_t length = 0;
	for (size_t more; length < size; length += more) {
		if (SSL_read_ex(stream->tls, bytes + length, size - length, &more))
			continue;
		ssize_t result = note_read(stream, tls_failure(stream));
		return length ? (ssize_t)length : result;
	}
	return (ssize_t)length;
}

static size_t tls_write(struct stream *stream, const char *bytes, size_t length)
{
	size_t sent = 0;
	for (size_t more; sent < length; sent += more) {
		if (SSL_write_ex(stream->tls, bytes + sent, length - sent, &more))
			continue;
		tls_failure(stream);
		return sent + note_written(stream, -1);
	}
	return sent;
}

ssize_t stream_read(struct stream *stream, char *bytes, size_t size)
{
	if (stream->ended)
		return 0;
	if (stream->tls)
		return tls_read(stream, bytes, size);
	return stream->readable ? note_read(stream, recv(stream->fd, bytes, size, 0)) : -EAGAIN;
}

ssize_t stream_fill(struct stream *stream)
{
	char bytes[FILL_BYTES];
	ssize_t length = stream_read(stream, bytes, sizeof(bytes));
	if (length > 0)
		buffer_add_bytes(&stream->in, bytes, (size_t)length);
	return length;
}

static void drop_front(struct buffer *buffer, size_t length)
{
	if (length == buffer->length) {
		buffer_free(buffer);
	} else if (length) {
		buffer->length -= length;
		memmove(buffer->data, buffer->data + length, buffer->length + 1);
	}
}

void stream_consume(struct stream *stream, size_t length)
{
	drop_front(&stream->in, length);
}

/* Returns how many bytes need not be kept. */
static size_t write_some(struct stream *stream, const char *bytes, size_t length)
{
	size_t sent = 0;
	if (stream->tls && !stream->reset)
		sent = tls_write(stream, bytes, length);
	while (!stream->tls && sent < length && stream->writable && !stream->reset)
		sent += note_written(stream, send(stream->fd, bytes + sent, length - sent, 0));
	return stream->reset ? length : sent;
}

void stream_send(struct stream *stream, const void *bytes, size_t length)
{
	size_t sent = stream->out.length ? 0 : write_some(stream, bytes, length);
	if (sent < length)
		buffer_add_bytes(&stream->out, (const char *)bytes + sent, length - sent);
}

bool stream_flush(struct stream *stream)
{
	if (stream->out.length)
		drop_front(&stream->out, write_some(stream, stream->out.data, stream->out.length));
	return !stream->out.length;
}

bool stream_shut(struct stream *stream)
{
	if (stream->shut || !stream_flush(stream))
		return stream->shut;
	if (stream->tls && !stream->reset && !stream->unsigned_end &&
	    SSL_shutdown(stream->tls) < 0) {
		tls_failure(stream);
		if (errno == EAGAIN)
			return false;
	}
	shutdown(stream->fd, SHUT_WR);
	stream->shut = true;
	return true;
}

size_t stream_splice_in(struct stream *stream, int pipe, size_t size)
{
	ssize_t length = splice(stream->fd, NULL, pipe, NULL, size, SPLICE_F_NONBLOCK);
	stream->reset |= length < 0 && errno != EAGAIN;
	return length < 0 ? 0 : (size_t)length;
}

size_t stream_splice_out(struct stream *stream, int pipe, size_t length)
{
	return note_written(stream,
			    splice(pipe, NULL, stream->fd, NULL, length, SPLICE_F_NONBLOCK));
}

static size_t queued(const struct stream *stream, unsigned long request)
{
	int length = 0;
	return stream->fd >= 0 && ioctl(stream->fd, request, &length) == 0 ? (size_t)length : 0;
}

size_t stream_unread(const struct stream *stream)
{
	return stream->in.length + queued(stream, SIOCINQ);
}

/* The kernel's counts stay as they were when the connection failed. */
static size_t outgoing(const struct stream *stream, unsigned long request)
{
	struct tcp_info info;
	socklen_t size = sizeof(info);
	if (stream->fd < 0 || getsockopt(stream->fd, IPPROTO_TCP, TCP_INFO, &info, &size) < 0 ||
	    info.tcpi_state == TCP_CLOSE)
		return 0;
	return stream->out.length + queued(stream, request);
}

size_t stream_unsent(const struct stream *stream)
{
	return outgoing(stream, SIOCOUTQNSD);
}

size_t stream_undelivered(const struct stream *stream)
{
	return outgoing(stream, SIOCOUTQ);
}
