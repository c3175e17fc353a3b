"""The research data sets, and the inputs that benchmarks make of them or of scikit-image's photographs."""
