from prometheus_client.parser import text_string_to_metric_families


def samples(server):
    """Each value in /metrics, by its name followed by its labels' values, sorted."""
    families = text_string_to_metric_families(server.admin.get("/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}
