"""Reading bags, videos and image folders; writing bags."""
