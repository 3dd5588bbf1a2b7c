"""The engine for centred cross-products, bases and rank."""
