"""Runs mini-swe-agent's own mini.yaml on the job that real-model.js wrote, with its shell under bubblewrap."""

import json
import os
import sys
from pathlib import Path

# LiteLLM would otherwise download its price table on import.
os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", MSWEA_SILENT_STARTUP="1")

from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.environments.extra.bubblewrap import BubblewrapEnvironment, BubblewrapEnvironmentConfig
from minisweagent.models.litellm_model import LitellmModel

job = json.loads(Path(sys.argv[1]).read_text())
config = get_config_from_spec("mini.yaml")
config["agent"]["step_limit"] = job["steps"]
config["model"]["model_kwargs"].update(job["fields"])
bwrap_args = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", *BubblewrapEnvironmentConfig().wrapper_args]

for task in job["tasks"]:
    agent = DefaultAgent(
        LitellmModel(model_name=job["model"], cost_tracking="ignore_errors", **config["model"]),
        BubblewrapEnvironment(cwd=task["repository"], wrapper_args=bwrap_args, **config["environment"]),
        output_path=Path(task["repository"]).with_name("trajectory.json"),
        **config["agent"],
    )
    try:
        status = agent.run(task["problem"])["exit_status"]
    except Exception as error:
        status = repr(error)
    print(f"{task['id']}: {status} after {agent.n_calls} steps", flush=True)
