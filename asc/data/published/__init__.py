"""Published datasets: their layouts, and downloading them."""
