"""What `import affordex` gives."""

import pickle
import subprocess
import sys

import affordex
import pytest


def test_every_name_loads_without_torch_or_prefect():
    script = "import sys; from affordex import *; print(*{'torch', 'prefect'} & set(sys.modules), build.__module__)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "affordex.pipelines.build\n", result.stderr


def test_an_error_names_the_argument_in_python_and_the_flag_in_a_command(tmp_path):
    with pytest.raises(affordex.UsageError) as refused:
        affordex.find("cup", store=tmp_path, min_score=2)
    for error in (refused.value, pickle.loads(pickle.dumps(refused.value))):
        assert str(error).startswith("min_score= is from 0 to 1")
        assert error.with_flags.startswith("--min-score is from 0 to 1")


def test_users_text_in_an_error_stays_as_it_is(tmp_path):
    with pytest.raises(affordex.UsageError, match=r"named 'a --labels b' yet\. .* photos, labels=, or both"):
        affordex.build(store=tmp_path, dataset="a --labels b")
