/*
 * What the supervisor and ultari-proxy say to each other. The proxy reads the command's traffic
 * and decides nothing: it asks. The supervisor must take all that it says as outside input.
 *
 * The supervisor starts PROXY_PROGRAM with the one argument "serve", an empty environment (the
 * caller's could name libraries that the command wrote), and one end of a SOCK_SEQPACKET pair
 * as PROXY_CONTROL_FD. It sends the set-up messages, then PROXY_START; there is no reply to wait
 * for. The proxy exits with 0 once the pair is closed. If it cannot go on, it sends
 * PROXY_FAILED and exits with 125. It writes nothing to stdout or stderr while it serves.
 *
 * `PROXY_PROGRAM make-ca` prints a new private key and then its certificate, both as PEM. Keep
 * that output as one private file. From PROXY_CA_CERTIFICATE_MARK on it is public.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROXY_PROGRAM "ultari-proxy"
#define PROXY_CA_CERTIFICATE_MARK "-----BEGIN CERTIFICATE-----"

/* The caller's variables to hand over with PROXY_VARIABLE, as array initialisers. */
#define PROXY_TRUST_VARIABLES "SSL_CERT_FILE", "SSL_CERT_DIR"
/* Leave these out unless allow_upstream_proxy holds. */
#define PROXY_UPSTREAM_VARIABLES                                                                   \
	"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",        \
		"no_proxy", "NO_PROXY"

enum {
	PROXY_VERSION = 1,
	PROXY_CONTROL_FD = 3,
	PROXY_HOST_MAX = 253,      /* bytes in a host name */
	PROXY_TEXT_MAX = 16384,    /* bytes in a message's text, with its NUL */
	PROXY_CA_VALID_DAYS = 400, /* how long a new CA is good for */
};

/*
 * Each kind lists the fields that it uses; the others are zero. A HOST is a name in lower case
 * of a-z, 0-9, '-', '_' and '.', with no empty label or final dot and no likeness to a number,
 * or an address as inet_ntop() writes it, an IPv4-mapped one as IPv4.
 */
enum proxy_kind {
	/* Set-up, to the proxy. Each may be left out, and all but the CA repeated. */

	/* `text` is NAME=VALUE. */
	PROXY_VARIABLE = 1,
	/* `fd` is the output of make-ca, read from offset 0. This turns limited mode on. */
	PROXY_CA,
	/* `fd` is a bound socket, listening if it is a stream; `value` is an enum proxy_listener.
	 * For LISTENER_PUBLISH, `port` is the command's port. The proxy makes it non-blocking. */
	PROXY_LISTENER,
	/* `value` is PROXY_VERSION. */
	PROXY_START,

	/*
	 * Questions, to the supervisor. Each has an `id`, and gets one PROXY_ALLOW or PROXY_REFUSE
	 * with that id, in any order and after any time. The proxy never blocks on the pair and
	 * always reads from it, so the supervisor may block when it sends.
	 */

	/* May the command reach HOST `text` at `port`, by the enum proxy_protocol in `value`?
	 * Nothing was looked up yet. `client_port` is the client's source port. */
	PROXY_ASK_HOST,
	/* A connection from `client_port` came to a LISTENER_TRANSPARENT. Where was it meant to go,
	 * and may it? PROXY_ALLOW must have `text` and `port`. */
	PROXY_ASK_REDIRECTED,
	/* That connection's TLS server name or Host header is another HOST, `text`. Does the
	 * address that the command connected to go by that name too, and may it be reached?
	 * Answered as PROXY_ASK_REDIRECTED, or refused with REASON_OTHER_NAME. */
	PROXY_ASK_ALIAS,
	/* The allowed name `text` resolved to `address`: may that be connected to, at `port`, by
	 * the enum proxy_protocol in `value`? Asked of every address before it is tried, but not of
	 * a HOST that is an address itself. A refusal is no denial yet, as the next address may
	 * pass: see REASON_PRIVATE_ADDRESS. */
	PROXY_ASK_ADDRESS,
	/* The stub resolver was asked about HOST `text`. PROXY_ALLOW has the stand-in, an IPv4
	 * address, in `address`; PROXY_REFUSE becomes NXDOMAIN. Asked for every type of query, so
	 * usually twice for a lookup. Only a query for type A is told the stand-in.
	 * `client_port` is set if the query came by TCP. */
	PROXY_ASK_NAME,
	/* A LISTENER_PUBLISH has a client. PROXY_ALLOW has in `fd` a TCP socket that is connected,
	 * or connecting, to the command's `port`. */
	PROXY_ASK_PUBLISHED,

	/* Answers, to the proxy. */

	/* `value` holds enum proxy_allow_flags. In answer to PROXY_ASK_HOST, a `text` that is not
	 * empty is the HOST to use instead: the name behind a stand-in address. And an `fd` is
	 * a TCP socket, connected or connecting, to use instead of making one. */
	PROXY_ALLOW,
	/* `value` is an enum proxy_reason, and `text` a sentence for the body of a 403. */
	PROXY_REFUSE,

	/* Notices, to the supervisor. They get no answer. */

	/* The proxy refused traffic for the allowed HOST `text` at `port`. `value` is an enum
	 * proxy_reason, which says what `detail` holds. */
	PROXY_BLOCKED,
	/* `text` says why the proxy is about to exit. */
	PROXY_FAILED,

	/* To the proxy, once the command has ended. What a command sent just before it exited may
	 * still be on its way, so go on answering until the proxy closes the pair. It does that
	 * when all is delivered, usually at once, or when nothing has moved for two seconds. */
	PROXY_FINISH,
};

enum proxy_listener {
	LISTENER_HTTP,
	LISTENER_SOCKS,
	LISTENER_SOCKS_UDP, /* the relay: an IPv4 datagram socket. Without it, UDP is refused */
	LISTENER_TRANSPARENT,
	LISTENER_DNS_UDP, /* replies come from the address it is bound to, so bind it to one */
	LISTENER_DNS_TCP,
	LISTENER_PUBLISH,
	LISTENER_KINDS,
};

enum proxy_protocol {
	PROTOCOL_HTTP,
	PROTOCOL_CONNECT,
	PROTOCOL_SOCKS_TCP,
	PROTOCOL_SOCKS_UDP,
	PROTOCOL_REDIRECTED, /* never in PROXY_ASK_HOST */
	PROTOCOL_KINDS,
};

/* As Codex spells it. NULL for what is not an enum proxy_protocol. */
static inline const char *proxy_protocol_name(uint32_t protocol)
{
	static const char *const names[PROTOCOL_KINDS] = {
		[PROTOCOL_HTTP] = "http",
		[PROTOCOL_CONNECT] = "https_connect",
		[PROTOCOL_SOCKS_TCP] = "socks5_tcp",
		[PROTOCOL_SOCKS_UDP] = "socks5_udp",
		[PROTOCOL_REDIRECTED] = "tcp",
	};
	return protocol < PROTOCOL_KINDS ? names[protocol] : NULL;
}

enum proxy_allow_flags {
	/* The same question would always be answered so, and the proxy need not ask it again. For
	 * PROXY_ASK_HOST (whatever its `client_port`) and PROXY_ASK_ADDRESS. */
	ALLOW_LASTING = 1 << 0,
	/* The host is this machine (a port: grant): no upstream proxy is used for it. */
	ALLOW_LOCAL = 1 << 1,
	/* Even in limited mode, any protocol may pass, unread. For a port: grant. */
	ALLOW_UNLIMITED = 1 << 2,
};

enum proxy_reason {
	REASON_NOT_LISTED,
	REASON_DENIED,
	/* In PROXY_BLOCKED: every address of the name was refused; `address` is the first. */
	REASON_PRIVATE_ADDRESS,
	REASON_METHOD,     /* limited mode; `detail` is the method */
	REASON_NOT_HTTP,   /* limited mode; the traffic is neither HTTP nor HTTPS */
	REASON_OTHER_NAME, /* `detail` is the TLS server name or Host header, a HOST or empty */
	REASON_UPSTREAM,   /* the company's proxy failed or refused; `detail` is a sentence */
	REASON_NO_SERVER,  /* no denial: neither the command nor the host serves that port */
	REASON_KINDS,
};

struct proxy_message {
	uint32_t kind; /* enum proxy_kind */
	uint32_t id;
	uint32_t value;
	uint16_t port, client_port; /* in host byte order */
	char address[48];           /* as inet_ntop() writes it */
	char detail[PROXY_HOST_MAX + 3];

	/* Not sent as they are. */
	const char *text; /* NULL is sent as "" */
	int fd;           /* only looked at where `has_fd` */
	bool has_fd;
};

/* Returns 0 or a negative errno: -EPIPE once the other side is gone, -EMSGSIZE for a long text. */
int proxy_send(int control, const struct proxy_message *message);

/*
 * Returns 0, -EPIPE at the end, -EBADMSG for a packet that is not a message, or another negative
 * errno. Every string in `ret` ends in a NUL, `ret->text` points at `text`, and the caller owns
 * `ret->fd` (-1 if none came). Nothing else is checked.
 */
int proxy_receive(int control, struct proxy_message *ret, char text[static PROXY_TEXT_MAX]);
