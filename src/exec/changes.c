#include "exec/changes.h"

#include <string.h>

const char *change_strerror(int result)
{
	switch (result) {
	case CHANGE_NOT_PLAIN:
		return "it is not a plain file";
	case CHANGE_OVERTAKEN:
		return "something else changed it meanwhile; try again";
	case CHANGE_LINKED:
		return "it cannot be replaced, and writing it would change its other hard links "
		       "too";
	default:
		return strerror(-result);
	}
}

int changes_run_stages(struct changes *changes, const change_list *list,
		       change_stage *const *stages, const struct change **ret_failed)
{
	for (; *stages; stages++)
		FOR_EACH(change, list) {
			int r = (*stages)(changes, *change);
			if (r < 0) {
				*ret_failed = *change;
				return r;
			}
		}
	return 0;
}
