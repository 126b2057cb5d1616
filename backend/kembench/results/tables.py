"""Moved to kembench.store.tables."""

from kembench.store.tables import HAS_FIGURES as HAS_FIGURES
from kembench.store.tables import MeasurementRow as MeasurementRow
from kembench.store.tables import RunRow as RunRow
from kembench.store.tables import SamplesRow as SamplesRow
