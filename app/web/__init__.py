"""What stands between HTTP and the counter: keys, bodies, errors, metrics and the API's description."""
