"""A multivariate LSTM from a window of metrics to the CPU that is needed a minute later."""

import torch
from pydantic import Field

from scaleenv.control.proactive import METRICS
from scaleenv.jit import Floats
from scaleenv.scenario.base import Section

THROUGHPUT = METRICS.index("throughput")
_SMALL = 0.25  # of a pod, so that an idle service has a scale too
_GAIN = 4.0  # brings the usual changes of load near 1


class Hyperparameters(Section):
    window: int = Field(ge=2, le=1000)
    hidden: int = Field(ge=1, le=1024)
    batch_size: int = Field(ge=1, le=65_536)
    learning_rate: float = Field(gt=0)


class NeedLstm(torch.nn.Module):
    """Each window is scaled by its own throughput, so one network serves services of any size."""

    def __init__(self, hyperparameters: Hyperparameters) -> None:
        super().__init__()
        self.window = hyperparameters.window
        self.lstm = torch.nn.LSTM(len(METRICS), hyperparameters.hidden, batch_first=True)
        self.head = torch.nn.Linear(hyperparameters.hidden, 1)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        scale = scale_of(windows)
        amounts = (windows[..., :-1] + _SMALL) / scale[:, None, None]
        inputs = torch.cat([amounts, windows[..., -1:] + 1], dim=2).log()
        inputs[..., THROUGHPUT] *= _GAIN
        change = self.head(self.lstm(inputs)[1][0][0])[:, 0]
        return windows[:, -1, THROUGHPUT] + scale * change / _GAIN

    def predict(self, windows: Floats) -> Floats:
        with torch.inference_mode():
            return self(torch.from_numpy(windows)).clamp(min=0).double().numpy()


def scale_of(windows: torch.Tensor) -> torch.Tensor:
    return windows[..., THROUGHPUT].mean(dim=1) + _SMALL
