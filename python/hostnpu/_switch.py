from hostnpu_standin import enabled

__all__ = ["enabled"]
