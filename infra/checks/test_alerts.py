"""The alert rules under promtool."""

import re
import shutil
from pathlib import Path

import yaml

from infra.checks.manifests import output
from infra.checks.scraping import ALERTS, RULES
from infra.stack import REPOSITORY

CASES = Path(__file__).with_name("alerts.yaml")


def test_the_rules_fire_and_keep_quiet_as_their_cases_say(tmp_path):
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(RULES))
    output("promtool", "check", "rules", tmp_path / "rules.yaml")
    output("promtool", "test", "rules", shutil.copy(CASES, tmp_path))


def test_each_alert_has_a_case_that_fires_one_that_does_not_and_a_section_of_the_runbook():
    cases = [case for test in yaml.safe_load(CASES.read_text())["tests"] for case in test["alert_rule_test"]]
    for rule in ALERTS:
        assert {"exp_alerts" in case for case in cases if case["alertname"] == rule["alert"]} == {True, False}
        page, _, anchor = rule["annotations"]["runbook"].partition("#")
        sections = re.findall(r"^## (.*)\n+(.*)", (REPOSITORY / page).read_text(), re.MULTILINE)
        assert rule["alert"] in {title.lower().replace(" ", "-"): first for title, first in sections}[anchor]
