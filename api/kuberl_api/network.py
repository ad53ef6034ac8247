"""The layers between an observation and an agent's outputs."""

from typing import Annotated, Literal

from pydantic import Field

from kuberl_api.common import Key, UserCode
from kuberl_api.schema import Choice, Model, Rule

Width = Annotated[int, Field(ge=1, le=16384)]
Widths = Annotated[list[Width], Field(max_length=32)]


class Convolution(Model):
    filters: int = Field(ge=1, le=4096, description="Output channels.")
    size: int = Field(ge=1, le=64, description="The kernel's height and width. There is no padding.")
    stride: int = Field(1, ge=1, le=64, description="The distance between two positions of the kernel.")


Convolutions = Annotated[list[Convolution], Field(max_length=32)]


class Encoder(Model):
    key: Key = Field(description="A part of the observation, such as sensors.camera.")
    convolutions: Convolutions | None = Field(None, description="Default: network.convolutions, if it is an image.")
    hidden: Widths | None = Field(None, description="Its own dense layers. Default: one after convolutions, else none.")


class Lstm(Model):
    size: Width = Field(64, description="The number of cells.")


class Recurrent(Choice):
    lstm: Lstm | None = Field(None, description="A long short-term memory.")


class Network(Model):
    hidden: Widths | None = Field(
        None, description="The width of each dense layer. Default: the agent's; none with atari or custom."
    )
    activation: Literal["tanh", "relu"] | None = Field(
        None, description="The function after each dense layer. Default: the agent's."
    )
    convolutions: Convolutions | None = Field(
        None, description="For each image, with ReLU; [] treats images as vectors. Default: by the image's size."
    )
    encoders: list[Encoder] = Field(
        default_factory=list, max_length=64, description="Other layers for single parts of the observation."
    )
    recurrent: Recurrent | None = Field(None, description="A memory before the dense layers, for ppo, impala and dqn.")
    custom: UserCode | None = Field(
        None, description="Called with the observation space; gives a Keras model from observation to features."
    )

    rules = (
        Rule(
            "custom takes the place of convolutions and encoders",
            "!has(self.custom) || !has(self.convolutions) && (!has(self.encoders) || size(self.encoders) == 0)",
            lambda network: network.custom is None or (network.convolutions is None and not network.encoders),
        ),
    )
