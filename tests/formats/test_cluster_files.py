"""Tables of nodes and pods, and kubectl's lists of them."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from scaleenv import InputError, InputWarning
from scaleenv.formats import gpu_trace, kubernetes
from scaleenv.scenario.place import GeneratedPods
from scaleenv.workloads.gpu_mix import generate_classes
from scaleenv_agents import evaluate

NODES = "sn,cpu_milli,memory_mib,gpu,model\nn0,32000,65536,2,T4\nn1,32000,65536,0,\n"
HEADER = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n"
GOOD = "a,4000,1024,1,500,\n"


@pytest.fixture
def files(tmp_path):
    def write(pods, nodes=NODES, suffix="csv"):
        for name, text in (("pods", pods), ("nodes", nodes)):
            (tmp_path / f"{name}.{suffix}").write_text(text, encoding="utf-8")
        return {name: {"file": tmp_path / f"{name}.{suffix}"} for name in ("nodes", "pods")}

    return write


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,-4000,1024,1,500,", "'-4000' in column 'cpu_milli' is negative"),
        ("b,4000,1024,2,500,", "a part of each of several GPUs"),
        ("b,4000,1024,1,1500,", "more than a whole GPU"),
        ("b,4000,1024,0,500,", "a share of no GPU"),
        ("b,4000,1024,1,0,", "takes nothing"),
        ("b,4000,lots,1,500,", "not a number"),
        ("b,4000,,1,500,", "not a number"),
        ("b,4000,1024,0.5,500,", "not a plain whole number"),
        ("b,4.000,1024,1,500,", "not a plain whole number"),
        ("b,1e30,1024,1,500,", "over the limit"),
    ],
)
def test_a_bad_row_is_named_with_its_line(files, row, cause):
    with pytest.raises(InputError, match=rf"pods\.csv, line 4: .*{cause}"):
        gym.make("scaleenv/Place-v0", **files(HEADER + GOOD * 2 + row + "\n" + GOOD))


@pytest.mark.parametrize(
    ("row", "cause"),
    [("b,4000,1024,1,500,H100", "model that no node has"), ("b,4000,1024,4,1000,", "larger than")],
)
def test_a_pod_that_no_node_could_take_is_a_warning_and_is_refused(files, row, cause):
    overrides = files(HEADER + GOOD * 2 + row + "\n") | {"arrivals.load": 0.5}
    with pytest.warns(InputWarning, match=rf"pods\.csv, line 4: .*{cause}"):
        frame = evaluate("place/gpu-sharing", ["fgd"], 3, overrides=overrides)
    assert (frame["allocated_pct"] == 50).all()
    assert (frame["pods_refused"] >= 1).all()


@pytest.mark.filterwarnings("ignore::scaleenv.InputWarning")
def test_such_a_pod_adds_nothing_to_the_load_that_charts_go_by(files):
    options = files(HEADER + GOOD + "b,4000,1024,8,1000,\n") | {"arrivals": {"load": 1}}
    env = gym.make("scaleenv/Place-v0", record=True, **options).unwrapped
    env.reset(seed=0)
    while not env.step(0)[2]:
        pass
    assert env.batch.history(0)["arrived_pct"] == pytest.approx([50, 75, 100, 100])


def test_nodes_too_small_for_the_generated_pods_ask_for_pods():
    with pytest.raises(InputError, match=r"generated pods: .*give your own with --pods"):
        gym.make("scaleenv/Place-v0", nodes=[{"cpu": 1}])


@pytest.mark.parametrize(
    ("pods", "nodes", "message"),
    [
        (NODES, NODES, r"pods\.csv: has no column 'num_gpu'"),
        (HEADER + GOOD, NODES + "n2,0,65536,2,T4\n", r"nodes\.csv, line 4: .*no room"),
        (HEADER + GOOD, NODES + "n2,8000,65536,64,T4\n", "line 4: .*32 GPUs"),
        (HEADER + "a,99000,1,0,0,\n", NODES, "no pod fits any node"),
        (HEADER + "a,0,1,0,0,\n", NODES, r"pods\.csv: .*asks for a GPU or for CPU"),
    ],
)
def test_files_that_cannot_be_run(files, pods, nodes, message):
    with pytest.raises(InputError, match=message):
        gym.make("scaleenv/Place-v0", **files(pods, nodes))


def test_a_spreadsheets_version_reads_the_same(files):
    plain = gpu_trace.read_pods(files(HEADER + "a,12000,1024,1,500,T4|G2\n")["pods"]["file"], False)
    text = "\ufeffName;CPU milli;memory_mib;num_gpu;gpu_milli;gpu_spec\r\n"
    text += "a;12 000;1024.0;1;500;G2 | T4\r\n"
    assert gpu_trace.read_pods(files(text)["pods"]["file"], False).classes == plain.classes


def test_a_replay_keeps_the_files_times_and_splits_them(files):
    header = "cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time,scheduled_time\n"
    rows = [
        f"1000,1,1,{500 if i < 7 else 1000},{100 * i},{100 * i + 60},{100 * i + 10}\n"
        for i in range(10)
    ]
    options = files(header + "".join(reversed(rows))) | {"arrivals": {"kind": "replay"}}
    env = gym.make("scaleenv/Place-v0", split="test", **options).unwrapped
    env.reset(seed=0)
    steps = [env.step(0) for _ in range(3)]
    assert [step[3] for step in steps] == [False, False, True]
    assert steps[-1][4]["allocated_pct"] == pytest.approx(100 * (2 * 50) / (2 * 200))
    assert env.batch.survey.typical["share"].tolist() == [500]  # the training part's mix
    with pytest.raises(InputError, match="no column 'creation_time'"):
        gym.make("scaleenv/Place-v0", **files(HEADER + GOOD), arrivals={"kind": "replay"})


def kubectl_pod(name, namespace):
    apart = {
        "labelSelector": {"matchLabels": {"app": "db"}},
        "topologyKey": "kubernetes.io/hostname",
    }
    return {
        "metadata": {"name": name, "namespace": namespace, "labels": {"app": "db"}},
        "spec": {
            "containers": [{"resources": {"limits": {"cpu": "2", "nvidia.com/gpu": "1"}}}],
            "affinity": {
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
            },
        },
    }


def test_kubectl_lists_run_and_selectors_keep_to_their_namespace(files):
    allocatable = {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": "4", "hugepages-2Mi": "0"}
    nodes = json.dumps(
        {"items": [{"metadata": {"name": "n"}, "status": {"allocatable": allocatable}}]}
    )
    pods = [kubectl_pod("a", "one"), kubectl_pod("b", "one"), kubectl_pod("c", "two")]
    overrides = files(json.dumps({"items": pods}, indent=1), nodes, "json")
    assert list(
        evaluate("place/gpu-sharing", ["fgd"], 1, overrides=overrides)["allocated_pct"]
    ) == [50]
    del pods[1]["spec"]
    with pytest.raises(InputError, match=r"pods\.json, item 2 \(b\): not a Pod .* no 'spec'"):
        gym.make("scaleenv/Place-v0", **files(json.dumps({"items": pods}, indent=1), nodes, "json"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_real_clusters_json_is_larger_than_a_scenario_may_be(tmp_path, encoding):
    pods = [kubectl_pod(f"p{i}", "one") | {"status": {"message": "x" * 10**4}} for i in range(500)]
    (tmp_path / "pods.json").write_text(json.dumps({"items": pods}, indent="\t"), encoding)
    assert [pod.weight for pod in kubernetes.read_pods(tmp_path / "pods.json").classes] == [500]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"items": [\n{', "not valid JSON: .*line 2"),
        ('{"items": [7]}', "item 1: not a Pod"),
        ('{"kind": "NodeList", "items": [{"metadata": {"generateName": "a-"}}]}', "it is a Node"),
    ],
)
def test_json_that_holds_no_pods(tmp_path, text, message):
    (tmp_path / "pods.json").write_text(text)
    with pytest.raises(InputError, match=message):
        kubernetes.read_pods(tmp_path / "pods.json")


def test_a_daemon_sets_pod_finds_its_node_by_name_and_not_by_hostname(files):
    node = {
        "metadata": {"name": "ip-1.ec2.internal", "labels": {"kubernetes.io/hostname": "ip-1"}},
        "status": {"allocatable": {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": "4"}},
    }
    field = {"key": "metadata.name", "operator": "In", "values": ["ip-1.ec2.internal"]}
    required = {"nodeSelectorTerms": [{"matchFields": [field]}]}
    pod = kubectl_pod("agent", "one")
    pod["spec"]["affinity"] = {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}
    }
    env = gym.make("scaleenv/Place-v0", **files(json.dumps(pod), json.dumps(node), "json"))
    env.reset(seed=0)
    assert env.unwrapped.explain() == "1/1 nodes are available."


@pytest.mark.parametrize(
    ("trace", "mix"),
    [("default", {}), ("cpu250", {"cpu_only": 0.25}), ("gpuspec33", {"model_bound": 0.33})],
)
def test_generated_pods_have_the_real_traces_statistics(data, trace, mix):
    def statistics(classes):
        table = pd.DataFrame([(p.cpu, p.memory, p.gpus, bool(p.gpu_models)) for p in classes])
        cpu, memory, gpus, bound = table.to_numpy(float).T
        kinds = [gpus == 0, (gpus > 0) & (gpus < 1), gpus == 1, gpus > 1, bound]
        columns = [cpu, memory, gpus, cpu**2, gpus**2, *kinds]
        return np.average(columns, axis=1, weights=[p.weight for p in classes])

    real = gpu_trace.read_pods(data(f"alibaba-gpu-2023/openb_pod_list_{trace}.csv"), False)
    ours = statistics(generate_classes(GeneratedPods(**mix)))
    np.testing.assert_allclose(ours, statistics(real.classes), rtol=0.1)


@pytest.mark.parametrize(
    "text",
    [
        (Path(__file__).parent / "nodes-with-total.csv").read_text(),
        "cpu_milli,memory_mib,gpu,GPU model,count\n64000,262144,4,T4,2\n96000,393216,8,V100,1\n",
        "sn,cpu_milli,memory_mib,gpu,model,count\n,millicores,MiB,cards,,\n"
        "a,64000,262144,4,T4,2\nb,96000,393216,8,V100,1\n",
        "sn,cpu_milli,memory_mib,gpu,model,count\n,-,-,-,,-\n"
        "a,64000,262144,4,T4,2\nb,96000,393216,8,V100,1\n",
        "sn;cpu_milli;memory_mib;gpu;model;count\nname;m;MiB;count;text;nodes\n"
        "a;64000;262144;4;T4;2\nb;96000;393216;8;V100;1\nTotal:;1;1;1;;3\n",
    ],
)
def test_a_nodes_table_as_a_spreadsheet_has_it(tmp_path, text):
    (tmp_path / "nodes.csv").write_text(text)
    groups = gpu_trace.read_nodes(tmp_path / "nodes.csv")
    assert [(x.count, x.cpu, x.gpu_model) for x in groups] == [(2, 64000, "T4"), (1, 96000, "V100")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sn,cpu_milli,memory_mib,gpu\n,cores,GiB,\na,64,256,4\n", "'cpu_milli cores' is in anot"),
        ("cpu_milli,memory_mib,gpu,quantity\n64000,256,4,30\n", "'quantity' would be ignored"),
        ("cpu_milli,memory_mib,gpu,model,gpu_model\n64000,256,4,a,b\n", "say the same"),
    ],
)
def test_a_nodes_table_that_would_be_misread_is_refused(tmp_path, text, cause):
    (tmp_path / "nodes.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        gpu_trace.read_nodes(tmp_path / "nodes.csv")
