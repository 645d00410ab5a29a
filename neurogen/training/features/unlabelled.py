from neurogen.stages.features.stats import Stats


def unlabelled(room):
    return [Stats.suiting(room.cutter.fixed_length)]
