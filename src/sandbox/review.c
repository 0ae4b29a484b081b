/* --diff, --apply and --drop. */
#include "sandbox/sandbox.h"

#include <stdio.h>

#include "base/error.h"
#include "sandbox/discard.h"
#include "sandbox/git.h"
#include "sandbox/survey.h"

/* As comments, which git apply and patch pass over. */
static void print_refs(const struct git *git)
{
	const string_list refs = git_held(git);

	FOREACH (ref, refs) {
		autofree char *name = text_printable(*ref);

		printf("# git: %s has changed\n", name);
	}
}

static int apply(const struct discard *discard, struct git *git, change_list changes)
{
	struct survey survey = { discard->project, .also_watched = git->view->watched };

	TRY(git_check_held(git));
	TRY(survey_update(&survey));
	TRY(discard_apply(discard, changes));
	TRY(survey_report(&survey));
	TRY(git_sync(git, GIT_AT_END));
	if (git_held(git).count > 0)
		return fail(EAGAIN,
		            "the files were applied, but not all of git's refs: --apply again");
	return discard_drop(discard);
}

int sandbox_review(enum sandbox_verdict verdict)
{
	autoarena struct arena arena = {};
	autoproject struct project project = PROJECT_INIT;
	autodiscard struct discard discard = DISCARD_INIT;
	autogit struct git git = GIT_INIT;
	struct view view = { &project };
	change_list changes = {};
	autoclose int lock = -1;
	int opened;

	TRY(project_find(&arena, &project));
	TRY(project_open(&project));
	TRY(lock = project_lock(&project));
	opened = discard_open(&discard, &project, false);
	if (opened < 0)
		return opened == -ENOENT && verdict != SANDBOX_APPLY ? 0 : opened;
	if (verdict == SANDBOX_DROP)
		return discard_drop(&discard);
	TRY(git_open(&git, &view, discard.directory));
	TRY(discard_list(&discard, &changes));
	if (verdict == SANDBOX_APPLY)
		return apply(&discard, &git, changes);
	fd_close(&lock); /* a pager may take its time */
	print_refs(&git);
	return discard_print(&discard, changes);
}
