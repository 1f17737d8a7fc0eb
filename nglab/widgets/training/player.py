"""The training player."""

import ipywidgets as ui

from nglab.study import METHODS
from nglab.widgets.callbacks import follow
from nglab.widgets.layout import box, reveal
from nglab.widgets.training.frames import KEYS, caption, draw_frame
from nglab.widgets.training.recording import Recording
from nglab.widgets.training.toy_widget import ToyWidget, menu

_SIZES = {"kmeans": 4, "competitive": 8, "som": 36, "ng": 16, "cng": 12}  # Neurons to start with.


def player(method: str = "ng", data: str = "blobs") -> "Player":
    """Play, step and scrub through the real training of a method on synthetic data.

    `method` is "kmeans", "competitive", "som", "ng" or "cng"; `data` is one of `TOYS`.
    """
    return Player(method, data)


class Player(ToyWidget):
    """`recording` is the whole training, and `frame` the moment on show."""

    def __init__(self, method: str, data: str) -> None:
        super().__init__(data)
        self.method = menu("Method", {key: METHODS[key].title for key in _SIZES}, method)
        self.size = ui.IntSlider(_SIZES[method], min=2, max=60)
        self.conscience = ui.Checkbox(True, description="Conscience", indent=False)
        self.spatial = ui.IntSlider(2, min=1, description="Spatial neighbors")
        self.step = ui.IntSlider(0, layout={"flex": "1"})
        self.play = ui.Play(show_repeat=False)
        self.speed = ui.Dropdown(options=["Slow", "Fast"], value="Fast")
        back = ui.Button(icon="step-backward", tooltip="One step back")
        forward = ui.Button(icon="step-forward", tooltip="One step forward")
        again = ui.Button(description="New start", icon="random", tooltip="Another random seed")
        self.seed = 1
        settings = [self.data, self.size, self.conscience, self.spatial]
        self.controls.children = [
            box("controls", self.method, *settings),
            box("controls", box("chips", self.play, back, forward), self.step, self.speed, again),
        ]
        self._train()

        guard = self.message.guard
        self._link = ui.jslink((self.play, "value"), (self.step, "value"))
        follow(guard(self._train), *settings)
        follow(guard(self._switch), self.method)
        follow(guard(self._pace), self.speed)
        follow(guard(self._show), self.step)
        self.play.observe(guard(self._finish), "playing")
        back.on_click(guard(lambda: self.advance(-1)))
        forward.on_click(guard(lambda: self.advance(1)))
        again.on_click(guard(self.restart))

    def advance(self, steps: int) -> None:
        """Pause, and go some training steps forward or back."""
        self.play.playing = False
        self.step.value += steps

    def restart(self) -> None:
        """Train again from another seed."""
        self.seed += 1
        self._train()

    def _switch(self) -> None:
        self.play.playing = False
        self.step.value, self.size.value = 0, _SIZES[self.method.value]
        self._train()

    def _train(self) -> None:
        method, size = self.method.value, self.size.value
        self.size.description = "Centers" if method == "kmeans" else "Neurons"
        self.spatial.max = size
        reveal(self.conscience, method == "competitive")
        reveal(self.spatial, method == "cng")
        self.recording = Recording(
            method, self.data.value, size, self.conscience.value, self.spatial.value, self.seed
        )
        at_end = self.step.value == self.step.max
        self.step.description = self.recording.unit
        self.step.max = self.play.max = self.recording.n_steps
        if at_end:  # Each run of k-means has a length of its own.
            self.step.value = self.step.max
        self._show()

    def _pace(self) -> None:
        """Play would not start if its first stride passed the end, so that stride is shortened."""
        stride, slow = self.recording.stride, self.speed.value == "Slow"
        self._stride, self.play.interval = (1, 900) if slow else (stride, 500 // stride)
        self.play.step = min(self._stride, self.step.max - self.step.value) or self._stride

    def _finish(self) -> None:
        """Play stops short of the end if its last stride would pass it."""
        if not self.play.playing and self.play.value + self._stride > self.play.max:
            self.step.value = self.step.max

    def _show(self) -> None:
        self._pace()
        self.frame = self.recording.frame(self.step.value)
        moment = self.recording, self.frame, self.recording.frame(self.frame.step + 1)
        self.present(draw_frame(*moment), KEYS[self.recording.method], caption(*moment))
