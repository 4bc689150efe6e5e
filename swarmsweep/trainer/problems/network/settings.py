"""The parameters of a network and of its data."""

from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings, choice, field
from swarmsweep.trainer.problems.network.activations import ACTIVATIONS, Activation
from swarmsweep.trainer.problems.network.losses import KernelLoss, Penalty

MAX_LAYERS = 32


def _units(settings: NetworkSettings) -> Activation:
    """A stored run is analysed also where its plug-in is missing. Such units are ordinary ones."""
    return registry.components["activation"].get(settings.activation, ACTIVATIONS["sigmoid"])


class NetworkSettings(Settings):
    # fmt: off
    hidden: int = field(None, "units in each hidden layer, or a list of layers", least=1, most=10_000, sequence=True,
                        usually="a built-in set's own, else 10")
    activation: str = field("sigmoid", "the hidden units' activation", component="activation")
    hidden_layers: int = field(1, "hidden layers, but not of product units", least=1, most=MAX_LAYERS,
                               only_if=lambda s: not _units(s).expand_inputs)
    hidden_widths: str | None = field(None, "follows from a list under hidden", derived=True)
    loss: str = field("squared_error", "what training minimises", component="loss")
    output_activation: str = field(lambda s: s.activation if _units(s).target_range else "sigmoid",
                                   "the output units' activation, unless adaptive or under cross_entropy",
                                   component="activation", usually="as the hidden units, or else sigmoid",
                                   accepts=lambda units: units.target_range and not units.adaptive,
                                   only_if=lambda s: not _units(s).adaptive and not s.loss_function.output)
    steepness: float = field(1.0, "factor on a unit's net input", least=0, above_least=True,
                             only_if=lambda s: not _units(s).adaptive)
    start_range: float | None = field(None, "weights start within this of 0, and else within 1/√fan-in",
                                      least=0, above_least=True)
    weight_decay: float = field(0.0, "adds this times half the sum of squared weights to the objective", least=0)
    penalty: str | None = field(None, "a plug-in's term, added to the objective", component="penalty")
    encoding: str = choice("how classes become targets", "one_hot", "single", "binary",
                           only_if=lambda s: s.task == "classification")
    scaling: str = choice("scale inputs and targets, targets alone, or nothing", "min_max", "targets", "none")
    scale_on: str = choice("the rows whose range sets the scaling", "train", "all")
    split: str = field(None, "how rows are dealt out", choices=("shuffled", "ordered", "stratified"),
                       usually="shuffled; ordered for a series; stratified for classes with folds")
    copies: str = choice("where the copies of a row may lie", "anywhere", "together",
                         only_if=lambda s: s.split != "ordered", usually="together if your file has copied rows")
    folds: int | None = field(None, "cross-validate: each seed is one repetition", least=2, most=10_000)
    train_fraction: float = field(2 / 3, "share of the rows for training, without folds",
                                  usually="2/3; 1 with a test file",
                                  least=0, above_least=True, most=1, only_if=lambda s: not s.folds)
    validation_fraction: float = field(0.0, "share of the training rows held back for e_v",
                                       least=0, most=1, below_most=True, usually="0; 0.2 with generalisation_loss")
    split_seed: int | None = field(None, "every run takes this seed's split, or its folds", least=0, most=2**32 - 1,
                                   only_if=lambda s: s.split != "ordered", usually="none; fixed in a tuned study")
    inner_split: bool = field(False, "leave the held-out rows aside, and split the others again, as a race does")
    # fmt: on

    @property
    def layers(self) -> list[int]:
        """The hidden layers' widths."""
        return (
            list(map(int, self.hidden_widths.split("-"))) if self.hidden_widths else [self.hidden] * self.hidden_layers
        )

    @property
    def loss_function(self) -> KernelLoss:
        return registry.components["loss"].get(self.loss, KernelLoss)

    @property
    def penalty_function(self) -> Penalty | None:
        return registry.components["penalty"][self.penalty].bound(self) if self.penalty else None

    @property
    def hidden_units(self) -> Activation:
        return registry.components["activation"][self.activation].bound(self)

    @property
    def output_units(self) -> Activation:
        return (self.loss_function.output or registry.components["activation"][self.output_activation]).bound(self)
