#include "cli/verb.h"

extern const struct verb verb_audit, verb_checkpoint, verb_create, verb_delete, verb_do,
	verb_doctor, verb_events, verb_exec, verb_features, verb_install, verb_kill, verb_list,
	verb_pause, verb_policy, verb_ps, verb_restore, verb_resume, verb_run, verb_spec,
	verb_start, verb_state, verb_template, verb_uninstall, verb_update;

const struct verb *const verbs[] = {
	&verb_audit,   &verb_checkpoint, &verb_create,    &verb_delete,   &verb_do,
	&verb_doctor,  &verb_events,     &verb_exec,      &verb_features, &verb_install,
	&verb_kill,    &verb_list,       &verb_pause,     &verb_policy,   &verb_ps,
	&verb_restore, &verb_resume,     &verb_run,       &verb_spec,     &verb_start,
	&verb_state,   &verb_template,   &verb_uninstall, &verb_update,   nullptr,
};
