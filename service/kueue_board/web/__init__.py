"""The HTTP service: routes, authentication, metrics and pages."""
