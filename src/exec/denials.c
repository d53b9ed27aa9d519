#include "exec/denials.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/native_path.h"
#include "rules/quote.h"

bool edge_is_optional(const struct edge *edge)
{
	static const char optional_writes[][24] = {
		"*/__pycache__",  "*/__pycache__/*", "*/.pytest_cache", "*/.pytest_cache/*",
		"*/.*_history",   "*/.lesshs?",      "*/.viminfo*",     "*/.wget-hsts",
		"*/fontconfig/*", "*/hsperfdata_*",  "*/state/lesshs?", "*/.*_history-*.tmp",
		"*.swp",
	};
	static const char optional_sockets[][24] = {
		"*/nscd/socket",       "*/systemd/userdb/*",  "/dev/log",
		"*/systemd/journal/*", "*/systemd/resolve/*", "*/avahi-daemon/socket"
	};
	size_t length = strlen(edge->target);
	if (edge->kind == EDGE_SOCKET) {
		for (size_t i = 0; i < COUNT_OF(optional_sockets); i++)
			if (wildcard_matches(optional_sockets[i], edge->target, length))
				return true;
	} else if (edge->kind == EDGE_PATH && edge->path_op != PATH_READ) {
		for (size_t i = 0; i < COUNT_OF(optional_writes); i++)
			if (wildcard_matches(optional_writes[i], edge->target, length))
				return true;
	}
	return false;
}

static bool was_seen(const struct denials *denials, const struct edge *edge)
{
	AUTO_ARENA struct arena scratch = { 0 };
	const char *target = edge->kind == EDGE_HOST ? edge_target(edge, &scratch)
						     : path_shown(&scratch, edge->target);
	FOR_EACH(denial, &denials->list)
		if (strcmp(denial->ruling.target, target) == 0 &&
		    strcmp(denial->ruling.op, edge->op) == 0)
			return true;
	return false;
}

void denials_add_edge(struct denials *denials, const struct policy *policy, const struct edge *edge)
{
	if (was_seen(denials, edge))
		return;
	bool quiet = edge_is_optional(edge);
	const struct path_rule *rule = edge->kind == EDGE_PATH ? edge->path.rule : NULL;
	denials->hindered_git |= policy->paths.git.granted && rule && !quiet &&
				 (rule->kind == RULE_GIT || rule->kind == RULE_PROTECTED);
	if (denials->list.count == DENIALS_MAX ||
	    (quiet && denials->quiet_count == DENIALS_MAX_QUIET)) {
		denials->dropped++;
		return;
	}
	struct denial denial = { ruling_on_edge(policy, edge, &denials->arena), quiet };
	LIST_PUSH(&denials->arena, &denials->list, denial);
	denials->quiet_count += quiet;
}

static void describe_one(const struct ruling *ruling, struct buffer *out)
{
	buffer_printf(out, "ultari: blocked %s ", ruling->op);
	quote_word(ruling->target, out);
	buffer_add(out, ": ");
	buffer_add_escaped(out, ruling->rule);
	if (ruling->grant) {
		buffer_add(out, "\nultari:   to allow it: --grant ");
		quote_word(ruling->grant, out);
	} else {
		buffer_add(out, "; no grant allows it");
	}
	buffer_add(out, "\n");
}

static bool has_same_remedy(const struct ruling *a, const struct ruling *b)
{
	if (a->grant && b->grant)
		return strcmp(a->grant, b->grant) == 0;
	return !a->grant && !b->grant && strcmp(a->rule, b->rule) == 0;
}

void denials_describe(const struct denials *denials, struct buffer *out)
{
	/* The latest are shown: a command tends to stop at the one that matters. */
	const struct ruling *shown[DENIALS_MAX_SHOWN];
	size_t count = 0;
	for (size_t i = denials->list.count; i-- > 0 && count < DENIALS_MAX_SHOWN;) {
		const struct denial *denial = &denials->list.items[i];
		bool skip = denial->quiet;
		for (size_t j = 0; j < count; j++)
			skip |= has_same_remedy(shown[j], &denial->ruling);
		if (!skip)
			shown[count++] = &denial->ruling;
	}
	size_t others = denials->list.count - denials->quiet_count - count;
	while (count > 0)
		describe_one(shown[--count], out);
	if (others)
		buffer_printf(out, "ultari: and %s%zu more; --report FILE lists them\n",
			      denials->list.count == DENIALS_MAX ? "at least " : "", others);
}
