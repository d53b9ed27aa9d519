/* Whatever the later configuration says, only the new grants open anything, and nothing closes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "sandbox/linux/holds/widen.h"

enum { ROUNDS = 3000 };

static const char *const places[] = { "/",      "/a", "/a/b", "/a/b/c",  "/a/b/c/d",
				      "/a/b/e", "/f", "/f/g", "/a/other" };

static size_t pick(unsigned *seed, size_t count)
{
	return (size_t)rand_r(seed) % count;
}

static void fill(struct policy *policy, unsigned *seed)
{
	static const enum rule_kind kinds[] = { RULE_PROFILE, RULE_PROTECTED, RULE_SECRET,
						RULE_OWN };
	policy->sandboxed = true;
	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (pick(seed, 2))
			paths_set(&policy->paths, &policy->arena,
				  (struct path_rule){ .path = places[i],
						      .access = (enum access)pick(seed, 3),
						      .kind = kinds[pick(seed, COUNT_OF(kinds))],
						      .key = places[i] });
}

static bool allows(const struct policy *policy, enum path_op op, const char *path)
{
	return paths_decide(&policy->paths, op, path).verdict == VERDICT_ALLOW;
}

static void test_only_the_grant_opens_a_path(void **state)
{
	(void)state;
	unsigned seed = 1;
	size_t opened = 0;
	for (int round = 0; round < ROUNDS; round++) {
		AUTO_POLICY struct policy base = { 0 };
		AUTO_POLICY struct policy wider = { 0 };
		fill(&base, &seed);
		fill(&wider, &seed);
		struct grant grant = { .kind = pick(&seed, 2) ? GRANT_READ : GRANT_WRITE,
				       .target = places[pick(&seed, COUNT_OF(places))] };
		const struct policy *result =
			widen(&wider.arena, &base, &wider, (grant_list){ &grant, 1 });

		for (size_t i = 0; i < 2 * COUNT_OF(places); i++) {
			const char *path = places[i / 2];
			enum path_op op = i % 2 ? PATH_WRITE : PATH_READ;
			const struct path_rule *rule = paths_rule_for(&base.paths, path);
			bool covered = path_is_within(path, grant.target) &&
				       (op == PATH_READ || grant.kind == GRANT_WRITE) &&
				       !(rule && path_is_below(rule->path, grant.target)) &&
				       paths_decide(&base.paths, op, path).verdict == VERDICT_ASK &&
				       allows(&wider, op, path);
			if (allows(&base, op, path) || !covered)
				assert_int_equal(allows(result, op, path), allows(&base, op, path));
			else
				opened += allows(result, op, path);
		}
	}
	assert_true(opened > ROUNDS / 10);
}

static void test_only_the_grant_opens_a_host(void **state)
{
	(void)state;
	struct network_rule listed = { "other.test", true, { 0 }, "other.test" };
	struct network_rule denied = { "denied.test", false, { 0 }, "denied.test" };
	struct grant grants[] = { { GRANT_HOST, "granted.test", .port = 443 },
				  { GRANT_HOST, "denied.test", .port = 0 },
				  { .kind = GRANT_NETWORK } };
	struct policy base = { .sandboxed = true, .network.domains = { &denied, 1 } };
	AUTO_POLICY struct policy wider = {
		.sandboxed = true,
		.grants = { grants, COUNT_OF(grants) },
		.network = { NETWORK_DIRECT, .domains = { &listed, 1 }, .grants = { grants, 2 } },
	};
	const struct network_policy *network =
		&widen(&wider.arena, &base, &wider, widen_find_fresh(&wider.arena, &base, &wider))
			 ->network;
	assert_int_equal(network_decide_outside(network, "granted.test", 443).verdict,
			 VERDICT_ALLOW);
	assert_int_equal(network_decide_outside(network, "granted.test", 80).verdict, VERDICT_ASK);
	assert_int_equal(network_decide_outside(network, "other.test", 443).verdict, VERDICT_ASK);
	assert_int_equal(network_decide_outside(network, "denied.test", 443).verdict, VERDICT_DENY);
	assert_int_equal(base.network.grants.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_the_grant_opens_a_path),
		cmocka_unit_test(test_only_the_grant_opens_a_host),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
