#include "sandbox/linux/broker/steady.h"

#include "sandbox/linux/broker/hard_links.h"
#include "sandbox/linux/broker/turns.h"

enum {
	/* Whoever has it alone may be listing a root, or copying a large file. */
	PATIENCE_MS = 60 * 1000,
	/* The run cannot end while we wait, so we look this often whether the caller is gone. */
	CHECK_MS = 200,
};

static int take(const struct call *call, enum turn turn)
{
	for (int spent = CHECK_MS; !turn_take(TURN_ON_NAMES, turn, CHECK_MS); spent += CHECK_MS)
		if (spent >= PATIENCE_MS || !call_stands(call))
			return -EBUSY;
	return 0;
}

int steady_before_looking(const struct call *call)
{
	return take(call, TURN_SHARED);
}

int steady_after_looking(const struct call *call, const struct place *place)
{
	bool is_socket = place->exists && S_ISSOCK(place->st.st_mode);
	return is_socket || hard_links_exist(place) ? steady_alone(call) : 0;
}

int steady_alone(const struct call *call)
{
	if (turn_held(TURN_ON_NAMES) == TURN_ALONE)
		return 0;
	turns_end();
	int r = take(call, TURN_ALONE);
	return r < 0 ? r : CALL_LOOK_AGAIN;
}
