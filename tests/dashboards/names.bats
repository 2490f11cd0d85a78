#!/usr/bin/env bats
# The exporter, the rules, the dashboards and the docs agree on names.

setup() { cd "$BATS_TEST_DIRNAME/../.." || return; }

rules=dashboards/prometheus/rules.yml

metrics() { sed -n 's/^ *k[A-Za-z]*{"\([a-z_]*\)".*/fabricprobe_\1/p' exporter/report/node_status/catalogue.hpp; }
records() { sed -n 's/^ *- record: //p' "$rules"; }
alerts() { sed -n 's/^ *- alert: //p' "$rules"; }

# names_of ENUM FILE
names_of() { tr -d '\n' <"$2" | grep --only-matching "names_of($1)[^;]*" | grep --only-matching '"[a-z_]*"' | tr -d '"'; }

reasons() { sed -n 's/^ *R(\([a-z_]*\), .*/\1/p' probe/base/reason.hpp; }

# found PATTERN: the matches in the shipped files and the docs.
found() { grep --recursive --no-filename --only-matching --perl-regexp -I "$1" dashboards docs ./*.md; }

# all_among FILE: prints the lines of the input that the file lacks. Fails if there are any, or if there is no input.
all_among() {
  local lines
  lines=$(sort --unique)
  [[ -n $lines ]] && ! grep --invert-match --line-regexp --fixed-strings --file="$1" <<<"$lines"
}

# The code spans in the first column of a page's tables.
first_column() { grep '^| `' "$1" | cut --delimiter='|' --fields=2 | grep --only-matching --perl-regexp '`\K[a-z_:]+(?=[`{])'; }
sections() { sed -n 's/^### //p' docs/runbook.md | tr -d '`'; }

@test "every metric that a rule, a dashboard or a page names exists" {
  found '(?<![\w/.-])([a-z]+:)?fabricprobe_[a-z][a-z_]*(:[a-z_]+)?(?![\w.-]\w)' | all_among <(metrics && records)
}

@test "every metric and every recorded series is documented" {
  metrics | all_among <(first_column docs/metrics.md)
  records | all_among <(first_column docs/monitoring.md)
}

@test "every alert that is named exists" {
  # Alertmanager's matchers have the form Prefix(One|Other).
  found '\bFabricprobe[A-Za-z]*(\([A-Za-z|]+\)|[a-z](?<!Fabricprobe)\b)' |
    awk -F'[(|)]' 'NF == 1 {print} {for (i = 2; i < NF; i++) print $1 $i}' | all_among <(alerts)
}

@test "every reason that a rule or a dashboard selects exists" {
  grep --recursive --no-filename --only-matching --perl-regexp 'reason(=|!=|=~|!~)\\?"\K[a-z_|]+(?=\\?")' dashboards |
    tr '|' '\n' | all_among <(reasons)
}

@test "every alert, reason and blame has a section in the runbook" {
  alerts | all_among <(sections)
  reasons | all_among <(sections)
  names_of Blame exporter/core/diagnosis/fault.hpp | all_among <(sections)
}

@test "every alert has a severity, a summary and a link to its own section" {
  alerts | all_among <(awk '$2 == "alert:" {alert = $3; parts = 0} $1 == "severity:" || $1 == "summary:" {parts++}
    $1 == "runbook:" && $2 == "docs/runbook.md#" tolower(alert) && parts == 2 {print alert}' "$rules")
}

@test "every alert has a case that fires and a case that must not" {
  alerts | all_among <(sed -n 's/^ *- alertname: //p' tests/dashboards/rules/*.yml)
  alerts | all_among <(sed -n 's/^ *- {alertname: \([A-Za-z]*\),.*exp_alerts: \[\]}$/\1/p' tests/dashboards/rules/*.yml)
}
