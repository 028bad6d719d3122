from typing import Any

Record = dict[str, Any]
"""A label record. docs/labels.md lists its keys."""
