"""Whether a message points at the file or at the override that caused the fault."""

import pytest

from scaleenv import InputError, load_scenario


@pytest.mark.parametrize("key", ["services.web.cpu", "services.0.cpu"])
def test_a_bad_override_is_blamed_by_name_as_by_number(key):
    with pytest.raises(InputError, match=r"as overridden: services\.0\.cpu"):
        load_scenario("autoscale/diurnal", {key: "lots"})


def test_a_built_in_scenario_is_not_blamed_for_overrides_that_contradict_it():
    with pytest.raises(InputError, match=r"as overridden: services\.0\.cores: min"):
        load_scenario("reclaim/bursty", {"services.0.cores.max": 2})


def test_a_fault_of_the_file_keeps_its_line_beside_an_override(tmp_path):
    (tmp_path / "a.yaml").write_text("task: autoscale\nservices:\n- name: web\n  cpu: lots\n")
    with pytest.raises(InputError, match="line 4"):
        load_scenario(tmp_path / "a.yaml", {"services.web.slo": "1s"})


@pytest.mark.parametrize("path", ["~no-such-user/a.csv", "a\0b"])
def test_a_path_that_cannot_be_one_is_an_input_error(path):
    with pytest.raises(InputError, match="is no path"):
        load_scenario("autoscale/diurnal", {"services.0.load.trace": path})


def test_a_run_in_place_of_a_scenario_is_told_apart(tmp_path):
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(InputError, match=r"is a run.*scenario\.yaml"):
        load_scenario(tmp_path)
