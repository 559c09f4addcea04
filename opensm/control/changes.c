/* The command that reads the files anew, or only judges them. */
#include "opensm/control/parts.h"
#include "opensm/inspect/preview.h"
#include "opensm/manager/forecast.h"

static void judge_dry_run(struct osm_call *call, struct osm_pager *pager)
{
	osm_preview(&call->forecast->request, &call->forecast->in_force,
		    &call->dry_run->notes, call->answer, pager);
}

void osm_command_reload(struct osm_call *call)
{
	call->reload = osm_call_flag(call, "dry-run")
			       ? osm_sm_try_reload(call->sm)
			       : osm_reload_ref(osm_sm_reload(call->sm));
	if (!call->reload->who)
		call->reload->who =
			g_strconcat("a reload by ", call->user, NULL);
}

void osm_command_finish_reload(struct osm_call *call)
{
	g_autoptr(osm_reload) reload = g_steal_pointer(&call->reload);
	bool is_master = osm_sm_status(call->sm).view;

	if (reload->verdict != OSM_FILES_VALID) {
		osm_answer_refuse(
			call->answer,
			"the files have errors, and nothing has changed");
	} else if (!osm_call_flag(call, "dry-run")) {
		call->awaited_sweep = is_master ? reload->sweep_number : 0;
		if (reload->receipt) {
			call->receipt = g_rc_box_acquire(reload->receipt);
			call->add_to_answer = osm_call_tell_receipt;
		}
	} else if (is_master) {
		call->forecast =
			osm_forecast_reload(call->sm, &reload->settings);
		call->dry_run = g_steal_pointer(&reload);
		call->add_to_answer = judge_dry_run;
		return;
	} else {
		osm_answer_set(
			call->answer,
			osm_string(
				"summary",
				"The files are valid. Only the master can tell what would change."));
	}
	osm_answer_notes(call->answer, &reload->notes);
}
