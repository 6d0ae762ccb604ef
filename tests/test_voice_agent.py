import subprocess
import sys
from importlib.util import find_spec

import numpy as np

from .conftest import ANY_PORT, ROOT, needs
from .faces import face


@needs(find_spec("piper_tts") and find_spec("huggingface_hub"), "piper-tts and its hub")
def test_the_agent_is_cut_off_in_mid_sentence_and_then_speaks_again():
    command = [sys.executable, ROOT / "tools/examples/voice_agent.py", "--bind", ANY_PORT]
    with face() as seen:
        said = subprocess.check_output([*command, "--vmc", seen.address], text=True, timeout=600)
    assert [line.split(":")[0] for line in said.splitlines()] == ["agent", "user", "agent"]
    # The timecode follows the audio that was written, so it jumps over what was never shown.
    cut = int(np.diff(seen.timecodes).argmax()) + 1
    assert seen.timecodes[cut] - seen.timecodes[cut - 1] > 3 and seen.timecodes[cut - 1] > 0.5
    for spoken in np.split(seen.vowels, [cut]):
        assert np.mean(spoken.max(1) > 0.1) > 0.2 and not spoken[-3:].any()
