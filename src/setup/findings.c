#include "setup/findings.h"

#include <stdio.h>

#include "base/json_writer.h"

static const char *const status_names[] = {
	[FINDING_OK] = "ok",
	[FINDING_LACKING] = "lacking",
	[FINDING_FAILED] = "failed",
};

static const char *printable(struct arena *arena, const char *text)
{
	autofree char *copy = text_printable(text);

	return arena_printf(arena, "%s", copy);
}

void findings_add(struct findings *findings, struct finding finding)
{
	finding.detail = printable(findings->arena, finding.detail);
	finding.remedy = finding.status == FINDING_OK || !finding.remedy
	                         ? nullptr
	                         : printable(findings->arena, finding.remedy);
	*LIST_APPEND(findings->arena, findings->list) = finding;
}

bool findings_passed(const struct findings *findings)
{
	FOREACH (finding, findings->list)
		if (finding->status == FINDING_FAILED)
			return false;
	return true;
}

void findings_print(const struct findings *findings)
{
	FOREACH (finding, findings->list) {
		printf("%-8s %-17s %s\n", status_names[finding->status], finding->name,
		       finding->detail);
		if (finding->remedy)
			printf("%-8s %-17s Remedy: %s\n", "", "", finding->remedy);
	}
}

void findings_print_json(const struct findings *findings)
{
	autojson struct json_writer *out = json_writer_new(JSON_INDENTED);

	json_put_bool(out, "passed", findings_passed(findings));
	json_open_array(out, "checks");
	FOREACH (finding, findings->list) {
		json_open_object(out, nullptr);
		json_put_string(out, "name", finding->name);
		json_put_string(out, "status", status_names[finding->status]);
		json_put_string(out, "detail", finding->detail);
		if (finding->remedy)
			json_put_string(out, "remedy", finding->remedy);
		json_close(out);
	}
	(void)fputs(json_writer_finish(out), stdout);
}
