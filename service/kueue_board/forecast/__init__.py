"""When will it start? Estimates from simulating Kueue's admission with run times learnt from the past."""

from .answers import Forecast
from .estimate import Basis, Estimate, Window
from .forecaster import Forecaster

__all__ = ["Basis", "Estimate", "Forecast", "Forecaster", "Window"]
