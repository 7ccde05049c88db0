"""Every metric, declared once. Tables, methods sections and the docs all read the declarations."""

from smreport.metrics.catalogue import METRICS, MetricChoice, choose, key_of, measure
from smreport.metrics.metric import Metric

__all__ = ["METRICS", "Metric", "MetricChoice", "choose", "key_of", "measure"]
