"""A voice agent with a face: Piper speaks, and the listener interrupts it in mid-sentence.

    pip install "piper-tts>=1.9.4" huggingface-hub
    python voice_agent.py --play --vmc 127.0.0.1:39539

Its options go to `stream-inv live`.
"""

import subprocess
import sys
import time

from huggingface_hub import hf_hub_download
from piper_tts import PiperVoice

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
ANSWER = (
    "Tomorrow will be warm and calm in the morning, with a few showers moving up from the south "
    "by about noon, followed by a long and mostly sunny afternoon, and then a cool, clear night."
)


class Agent:
    def __init__(self, options):
        files = [hf_hub_download("rhasspy/piper-voices", VOICE + end) for end in ("", ".json")]
        self.voice = PiperVoice.load(*files)
        command = [sys.executable, "-m", "stream_inv", "live", "--input", "-", *options]
        command += ["--rate", str(self.voice.config.sample_rate)]
        self.live = subprocess.Popen(command, stdin=subprocess.PIPE)

    def say(self, text):
        """Returns once it is synthesised, long before it has been spoken."""
        print(f"agent: {text}", flush=True)
        for sentence in self.voice.synthesize(text):
            self._write(sentence.audio_int16_bytes)

    def interrupt(self):
        self._write(b"stream-inv reset")

    def finish(self):
        """Waits for the last word."""
        self.live.stdin.close()
        return self.live.wait()

    def _write(self, data):
        self.live.stdin.write(data)
        self.live.stdin.flush()


def main():
    agent = Agent(sys.argv[1:])
    agent.say(ANSWER)
    time.sleep(2.5)  # a real agent would be listening for its user's voice
    print("user: No, I meant today.", flush=True)
    agent.interrupt()
    time.sleep(1)
    agent.say("Oh, sorry. Today it is raining.")
    sys.exit(agent.finish())


if __name__ == "__main__":
    main()
