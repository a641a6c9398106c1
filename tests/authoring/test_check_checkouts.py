"""What check finds in the public benchmarks. Each test needs its checkout."""

import os
from collections import defaultdict
from pathlib import Path

import pytest

from pytest_sopbench.authoring.linting import review
from pytest_sopbench.cli import main
from pytest_sopbench.loaders.amazon import load_amazon

# For each kind, the tools and columns at fault, or else the number of findings.
AMAZON = {
    "aircraft_inspection": {
        "label-leak": "CrossCheckSpecifications ReportComponentIncident ReportComponentMismatch "
        "ReportCrossCheck VerifyAircraftClearance VerifyElectricalSystems VerifyMechanicalComponents "
        "avionics_diagnostics_response circuit_continuity_check"
    },
    "content_flagging": {
        "label-leak": "PrimaryViolationType SecondaryViolationType final_decision",
        "schema-mismatch": "calculateContentSeverityIndex",
        "volatile-tool": "calculateBotProbabilityIndex",
    },
    "customer_service": {
        "label-leak": "service_type subscribed_bandwidth",
        "schema-mismatch": "account_id root_causes",
    },
    "dangerous_goods": {"schema-mismatch": "calculate_handling_score product_id"},
    "email_intent": {"missing-tool": 5, "schema-mismatch": "email_id product_id", "conflicting-labels": 1},
    "know_your_business": {"schema-mismatch": "bank_account_number"},
    "order_fulfillment": {"label-leak": "expected_output make_fulfillment_decision"},
    "patient_intake": {
        "label-leak": "calculateLifestyleRisk calculateOverallRisk registerPatient validateInsurance "
        "validatePrescriptionBenefits verifyPharmacy",
        "schema-mismatch": "coverage_start_date patient_id verifyPharmacy",
    },
    "referral_abuse_detection_v1": {},
    "referral_abuse_detection_v2": {"high-floor": 1},
    "traffic_spoofing_detection": {
        "label-leak": "risk_level",
        "schema-mismatch": "evidence_collected registered_websites",
    },
    "video_annotation": {
        "stub-tool": 20,
        "schema-mismatch": "object_detection_output_path output_format_object_detection predicted_object",
        "high-floor": 1,
    },
    "video_classification": {"stub-tool": 5},
    "warehouse_package_inspection": {
        "label-leak": "resolution_status updateResolutionStatus",
        "volatile-tool": "generateProblemReport updateResolutionStatus",
    },
}


def checkout(variable):
    return Path(os.environ.get(variable) or pytest.skip(f"set {variable}"))


@pytest.mark.parametrize("name", AMAZON)
def test_amazon_has_these_faults_and_no_others(name):
    (path,) = checkout("SOPBENCH_AMAZON_CHECKOUT").glob(f"**/data/{name}/sop.txt")
    subjects = defaultdict(list)
    for finding in review(load_amazon(path)).findings:
        subjects[finding.kind].append(finding.subject)
    found = {
        kind: len(each) if isinstance(AMAZON[name].get(kind, 0), int) else " ".join(sorted(each))
        for kind, each in subjects.items()
    }
    assert found == AMAZON[name]


@pytest.mark.parametrize(
    ("variable", "suites"), [("SOPBENCH_SOPBENCH_CHECKOUT", 7), ("SOPBENCH_MAZE_CHECKOUT", 23)]
)
def test_other_benchmarks_have_no_error(pytester, capsys, variable, suites):
    assert main(["check", str(checkout(variable))]) == 0
    assert f"{suites} suites checked" in capsys.readouterr().out
