"""One Ray node on loopback, with one core: `python ray_node.py FOLDER [HEAD_ADDRESS]`.

`ray start` will not do. Even with the dashboard and usage statistics off, it starts an API server,
which asks the clouds' metadata addresses where it is running.
"""

import signal
import sys
from pathlib import Path

from ray._private.accelerators import get_all_accelerator_resource_names
from ray._private.node import Node
from ray._private.parameter import RayParams


class QuietNode(Node):
    def start_api_server(self, **_):
        pass


def main(folder, head_address=None):
    assert "start_api_server" in vars(Node), "this Ray starts its API server in some other way"
    parameters = RayParams(
        gcs_address=head_address,
        node_ip_address="127.0.0.1",
        num_cpus=1,
        # Stated, so that Ray does not go looking for them.
        num_gpus=0,
        resources=dict.fromkeys(set(get_all_accelerator_resource_names()) - {"GPU"}, 0),
        object_store_memory=100 * 2**20,
        temp_dir=folder,
        include_dashboard=False,
        include_log_monitor=False,
        no_monitor=True,
        min_worker_port=0,
        max_worker_port=0,
        node_manager_port=0,
        dashboard_agent_listen_port=0,
    )
    node = QuietNode(parameters, head=head_address is None, spawn_reaper=False)
    Path(folder, "starting").write_text(node.gcs_address)
    Path(folder, "starting").rename(Path(folder, "address"))
    signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
