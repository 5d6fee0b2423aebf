"""Prometheus metrics. A label never holds text from a person or a model."""

from prometheus_client import Counter, Histogram

EVENTS = Counter("askfirst_events", "Entries added to the audit log.", ["event"])
MODEL_FAILURES = Counter("askfirst_model_failures", "Turns that the model failed.", ["kind"])
MODEL_SECONDS = Histogram(
    "askfirst_model_seconds", "A model step, with retries.", buckets=(0.5, 1, 2, 5, 10, 30, 90)
)
ACK_SECONDS = Histogram(
    "askfirst_ack_seconds", "From a message to its commit.", buckets=(0.01, 0.05, 0.25, 1, 3)
)
