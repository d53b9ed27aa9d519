#include "sandbox/linux/nested/hotline.h"

#include <sys/eventfd.h>

#include "base/cleanup.h"
#include "sandbox/linux/edges.h"
#include "sandbox/linux/holds/holds.h"
#include "sandbox/linux/holds/newest.h"
#include "sandbox/linux/nested/door.h"
#include "sandbox/linux/nested/link.h"
#include "sandbox/linux/thread.h"

enum { HOTLINE_STACK_BYTES = 1 << 20 };

static struct {
	pthread_mutex_t lock;
	pthread_cond_t ended;
	size_t count;
	const struct broker *broker;
} lines = { .lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER };

static void pass_run_on(const struct inner_run *run)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	const struct sandbox_request *request = lines.broker->request;
	pthread_mutex_lock(&lock);
	if (request->on_inner_run)
		request->on_inner_run(request->context, run);
	pthread_mutex_unlock(&lock);
}

static int receive_errand(int fd, struct arena *arena, struct errand *ret)
{
	struct packet packet;
	int r = link_receive(fd, &packet);
	if (r < 0)
		return r;
	struct wire wire = wire_reader(arena, packet.bytes, packet.size);
	*ret = (struct errand){ 0 };
	if (!wire_errand(&wire, ret))
		return -EBADMSG;
	if (ret->kind == ERRAND_REPORT && lines.broker->plan->policy->watch != WATCH_NONE)
		edge_report(lines.broker->request, &ret->edge);
	if (ret->kind == ERRAND_RUN)
		pass_run_on(&ret->run);
	return 0;
}

static void ring(void *doorbell)
{
	(void)eventfd_write(*(int *)doorbell, 1);
}

/* A sibling has one question at a time, but its denials go on coming, and it may end. */
static struct outcome await_answer(int fd, struct matter matter, struct buffer *reply)
{
	struct outcome outcome = { 0 };
	AUTO_CLOSE int doorbell = eventfd(0, EFD_CLOEXEC);
	struct held *held = doorbell < 0 ? NULL : holds_put(&matter, ring, &doorbell);
	if (!held)
		return outcome;
	while (wait_for_any((waitable[]){ doorbell, fd }, 2, WAIT_FOREVER) == 1) {
		AUTO_ARENA struct arena arena = { 0 };
		struct errand report;
		if (receive_errand(fd, &arena, &report) < 0)
			break;
	}
	(void)holds_take(held, &outcome, reply);
	return outcome;
}

/* Only what our own policy would ask about is a question. */
static const struct policy *decide_edge(int fd, const struct errand *errand)
{
	struct outcome outcome = { .policy = newest_policy(errand->callers) };
	while (outcome.policy && !outcome.asked) {
		struct edge edge = edge_judge(outcome.policy, &errand->edge);
		if (edge_verdict(&edge) == VERDICT_ALLOW)
			break;
		if (!holds_wanted(&edge))
			return NULL;
		outcome = await_answer(fd,
				       (struct matter){ .edge = &edge,
							.callers = errand->callers,
							.policy = outcome.policy },
				       NULL);
	}
	return outcome.policy;
}

/* A grant that is not for everyone stays with us, and the sibling asks each time. */
static int answer(int fd, const struct errand *errand)
{
	AUTO_BUFFER struct buffer reply = { 0 };
	const struct policy *policy = NULL;
	const struct matter plea = { .plea = &errand->plea, .callers = errand->callers };
	if (errand->kind == ERRAND_EDGE)
		policy = decide_edge(fd, errand);
	else if (await_answer(fd, plea, &reply).policy)
		policy = newest_policy((string_list){ 0 });

	bool once = policy != newest_policy((string_list){ 0 });
	char packet[1 + PLEA_MAX_REPLY_BYTES] = { (char)once };
	size_t length = plea_copy_reply(&reply, packet + 1);
	AUTO_CLOSE int nest = policy ? door_describe(lines.broker->plan, policy) : -1;
	return link_send(fd, packet, 1 + length, &nest, nest >= 0);
}

static int serve_one(int fd)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct errand errand;
	int r = receive_errand(fd, &arena, &errand);
	if (r < 0 || errand.kind == ERRAND_REPORT || errand.kind == ERRAND_RUN)
		return r;
	r = answer(fd, &errand);
	return r == -EPIPE ? 0 : r; /* denials may be in the mail still */
}

static void count_line(int change)
{
	pthread_mutex_lock(&lines.lock);
	lines.count += (size_t)change;
	pthread_cond_signal(&lines.ended);
	pthread_mutex_unlock(&lines.lock);
}

static void *serve(void *argument)
{
	AUTO_FREE int *fd = argument;
	while (serve_one(*fd) == 0)
		;
	close(*fd);
	count_line(-1);
	return NULL;
}

int hotline_serve(const struct broker *broker, int fd)
{
	if (!lines.broker)
		lines.broker = broker;
	int *argument = must_realloc(NULL, 1, sizeof(*argument));
	*argument = fd;
	count_line(1);
	int r = thread_start(serve, argument, HOTLINE_STACK_BYTES, NULL);
	if (r < 0) {
		free(argument);
		close(fd);
		count_line(-1);
	}
	return r;
}

void hotline_finish(void)
{
	pthread_mutex_lock(&lines.lock);
	while (lines.count)
		pthread_cond_wait(&lines.ended, &lines.lock);
	pthread_mutex_unlock(&lines.lock);
}

static int send_errand(int fd, struct errand errand)
{
	AUTO_WIRE struct wire wire = { 0 };
	if (!wire_errand(&wire, &errand) || wire.out.length > LINK_PACKET_BYTES)
		return -EMSGSIZE;
	return link_send(fd, wire.out.data, wire.out.length, NULL, 0);
}

void hotline_report(void *context, const struct edge *edge)
{
	(void)send_errand(*(int *)context, (struct errand){ .kind = ERRAND_REPORT, .edge = *edge });
}

void hotline_tell_run(void *context, const struct inner_run *run)
{
	(void)send_errand(*(int *)context, (struct errand){ .kind = ERRAND_RUN, .run = *run });
}

/* A yes comes with the outer sandbox's newest policy, which bounds what the grants open here. */
static struct widening ask(int fd, struct errand errand, const struct hold *hold,
			   struct buffer *reply)
{
	static struct arena arena;
	struct packet packet;
	errand.callers = hold->callers;
	if (send_errand(fd, errand) < 0 ||
	    wait_for_any((waitable[]){ fd, hold->abandoned }, 2, WAIT_FOREVER) != 0 ||
	    link_receive(fd, &packet) < 0)
		return (struct widening){ 0 };
	if (reply)
		buffer_add_bytes(reply, packet.bytes + 1, packet.size - 1);
	AUTO_CLOSE int file = packet.fd_count ? packet.fds[0] : -1;
	struct nest *nest = file < 0 ? NULL : arena_alloc(&arena, sizeof(*nest));
	struct error err;
	if (!nest || nest_read(file, &arena, nest, &err) < 0)
		return (struct widening){ 0 };
	return (struct widening){ .policy = &nest->policy, .once = packet.bytes[0] };
}

struct widening hotline_hold(void *context, const struct edge *edge, const struct hold *hold)
{
	return ask(*(int *)context, (struct errand){ .kind = ERRAND_EDGE, .edge = *edge }, hold,
		   NULL);
}

struct widening hotline_plead(void *context, const struct plea *plea, const struct hold *hold,
			      struct buffer *reply)
{
	return ask(*(int *)context, (struct errand){ .kind = ERRAND_PLEA, .plea = *plea }, hold,
		   reply);
}
