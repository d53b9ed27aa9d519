#include "sandbox/linux/nested/link.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "sandbox/linux/mail.h"

int link_send(int link, const void *bytes, size_t size, const int *fds, size_t fd_count)
{
	return mail_send(link, (struct mail){ { { (void *)bytes, size } }, (int *)fds, fd_count });
}

int link_receive(int link, struct packet *ret)
{
	struct mail mail = { { { ret->bytes, sizeof(ret->bytes) } }, ret->fds, LINK_MAX_FDS };
	int length = mail_receive(link, &mail);
	if (length < 0)
		return length;
	ret->size = (size_t)length;
	ret->fd_count = mail.fd_count;
	return 0;
}

int link_reply(int link, struct reply reply, int fd)
{
	AUTO_WIRE struct wire wire = { 0 };
	if (!wire_reply(&wire, &reply) || wire.out.length > LINK_PACKET_BYTES)
		return -EMSGSIZE;
	return link_send(link, wire.out.data, wire.out.length, &fd, fd >= 0);
}

int nest_read(int fd, struct arena *arena, struct nest *ret, struct error *err)
{
	struct stat st;
	if (fstat(fd, &st) < 0)
		return error_set(err, errno, "cannot read the outer sandbox's policy");
	size_t size = st.st_size <= NESTED_MAX_BYTES ? (size_t)st.st_size : 0;
	char *bytes = arena_alloc(arena, size + 1);
	struct wire wire = wire_reader(arena, bytes, size);
	*ret = (struct nest){ 0 };
	if (pread(fd, bytes, size, 0) != (ssize_t)size || !wire_nest(&wire, ret))
		return error_fail(err, "the outer sandbox was made by another release of ultari; "
				       "use the same one inside and outside");
	return 0;
}
