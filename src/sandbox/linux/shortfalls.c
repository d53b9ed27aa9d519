#include "sandbox/linux/kernel.h"
#include "sandbox/linux/survey.h"

string_list shortfalls_of(const struct plan *plan, struct arena *arena)
{
	bool broker = plan_has(plan, DUTY_BROKER);
	bool loopback = plan_has(plan, DUTY_LOOPBACK);
	int abi = plan->host.landlock_abi;
	const char *unshared = plan_loopback_obstacle(plan);
	const struct {
		bool holds;
		const char *text;
	} known[] = {
		{ !broker,
		  "nothing is reported or asked while a command runs; give grants before" },
		{ plan->stand_ins.count > 0,
		  "an absent protected, read or deny path has an empty folder as a stand-in on the "
		  "host while a command runs" },
		{ plan->stand_ins.count > 0,
		  "such a path that the host moves and makes anew is open until the command ends" },
		{ plan->stand_ins.count > 0,
		  "a write reaches a file's other hard links, such as those in pnpm's cache" },
		{ !broker && plan->policy->paths.globs.count > 0,
		  "deny globs hide only what matches when a command starts" },
		{ plan_has(plan, DUTY_UNIX_PAIRS),
		  "the only Unix sockets are stream pairs (others take Landlock ABI 9)" },
		{ !broker && abi < LANDLOCK_ABI_REFER,
		  "a rename or link between folders fails with EXDEV (it takes Landlock ABI 2)" },
		{ broker && abi < LANDLOCK_ABI_UNIX,
		  "Unix datagram sockets work only as pairs (others take Landlock ABI 9)" },
		{ !abi, "every open goes through the broker, which is slower" },
		{ plan->broker_is_wall,
		  "a hidden program may still be executed, and so inspected" },
		{ !plan->namespaces,
		  "the host's processes can be listed, though not signalled or traced" },
		{ !plan->namespaces, "there are no POSIX message queues" },
		{ loopback, "loopback ports are shared: a port that the host serves is taken, and "
			    "the host can reach the command's servers" },
		{ loopback && !plan_has(plan, DUTY_DATAGRAMS),
		  "UDP cannot be sent, even on the loopback (it takes Landlock ABI 10)" },
		{ plan_has(plan, DUTY_DATAGRAMS) && abi < LANDLOCK_ABI_UDP,
		  "a hostile command can get UDP past the broker to a link-local address (closing "
		  "that takes Landlock ABI 10)" },
		{ unshared != NULL, unshared },
		{ !plan->namespaces && plan_has(plan, DUTY_RESTART),
		  "a process with a signal handler that lacks SA_RESTART shows a TracerPid" },
	};
	string_list texts = { 0 };
	for (size_t i = 0; plan->confined && i < COUNT_OF(known); i++)
		if (known[i].holds)
			LIST_PUSH(arena, &texts, known[i].text);
	return texts;
}
