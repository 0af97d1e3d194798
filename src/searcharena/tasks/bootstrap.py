"""Tasks from Chroma's context-1-data-gen."""

from typing import Literal

from pydantic import Field

from searcharena.config import Config
from searcharena.errors import UsageError


class BootstrapConfig(Config):
    auto_prepare_data: bool = True
    domain: Literal["email", "web", "finance", "legal"] = "email"
    data_gen_repo_url: str = "https://github.com/chroma-core/context-1-data-gen.git"
    data_gen_repo_dir: str | None = None
    generated_tasks_dir: str | None = None
    collection_name: str | None = None
    num_explorations: int = Field(10, ge=1)
    max_workers: int = Field(8, ge=1)
    max_iterations: int = Field(20, ge=1)
    seed_input_path: str | None = None
    local_input_path: str | None = None
    identity: str | None = None
    extension_rounds: int = Field(0, ge=0)


def bootstrap(config: BootstrapConfig) -> str:
    raise UsageError("There are no tasks. Pass tasks: a file, a folder, a hub id, or builtin:starter.")
