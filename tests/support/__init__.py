"""What the tests, the benchmarks and the dashboards' preview share. It imports none of them."""
