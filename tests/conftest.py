from collections import defaultdict

from support.sampling import sampled


def pytest_collection_modifyitems(config, items):
    cases = defaultdict(list)
    for item in items:
        cases[item.path.name, item.originalname].append(item)
    kept = {item for test, group in cases.items() for item in sampled(group, repr(test))}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]
