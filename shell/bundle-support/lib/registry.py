"""A key-value store that persists between bundle commands. Works on Python 3.5 and later."""
import json
import os


class EnvRegistry:
    def __init__(self, env_file=None):
        self._path = str(env_file or os.environ["SWE_AGENT_ENV_FILE"])

    def _load(self):
        if not os.path.exists(self._path):
            return {}
        with open(self._path, encoding="utf-8") as file:
            return json.load(file)

    def __getitem__(self, key):
        return self._load()[key]

    def __setitem__(self, key, value):
        text = json.dumps({**self._load(), key: value})
        with open(self._path, "w", encoding="utf-8") as file:
            file.write(text)

    def get(self, key, default_value=None, fallback_to_env=True):
        inherited = os.environ if fallback_to_env else {}
        return {**inherited, **self._load()}.get(key, default_value)

    def get_if_none(self, value, key, default_value=None):
        return self.get(key, default_value) if value is None else value


registry = EnvRegistry()
