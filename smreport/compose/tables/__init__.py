"""Every table but the regression table."""
